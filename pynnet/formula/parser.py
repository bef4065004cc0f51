"""Text to syntax tree, with R's precedence. Nothing here runs any code."""

import re
from functools import lru_cache
from typing import NoReturn

from pynnet.errors import PynnetError
from pynnet.formula.contrasts import contrast_name
from pynnet.formula.syntax import BINARY, UNARY, Call, Const, Name, Node, call
from pynnet.tables.spelling import LITERALS, NAME

MAX_DEPTH = 100
"""How deeply brackets, calls and operators may nest."""

_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#.*)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?)
    |(?:(?:base|stats|splines|nnet)::)?(?P<name>{NAME})
    |(?P<backticked>`(?:[^`\\]|\\.)*`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[=!<>]=|.)""",
    re.VERBOSE,
)
_SPELLINGS = {"**": "^", "//": "%/%", "%": "%%", "&&": "&", "||": "|"}
_METHODS = {"std": "sd"} | {name: name for name in ("mean", "median", "var", "min", "max", "sum")}
_HINTS = {
    "$": "Name the column alone, and pass its table as the data.",
    "[": "Indexing is not supported: make it a column of the data.",
    "=": "Write ~ between the response and the predictors, and == to compare.",
    ",": "Join terms with +.",
    "": "Something is missing at its end.",
}


@lru_cache(maxsize=256)
def parse(text: str) -> Node:
    """Read an R expression or formula."""
    parser = _Parser(text)
    tree = parser.expression(0)
    parser.expect("")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position, self.depth = text, 0, 0
        self.open_calls, self.among_terms = 0, text.lstrip().startswith("~")
        self.tokens = [
            (kind, _SPELLINGS.get(match[kind], match[kind]), match.start())
            for match in _TOKEN.finditer(text)
            if (kind := str(match.lastgroup)) != "space"
        ] + [("end", "", len(text))] * 2

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead][1]

    def operator(self) -> str:
        return {"and": "&", "or": "|"}.get(self.peek(), self.peek())

    def accept(self, symbol: str) -> bool:
        found = self.peek() == symbol
        self.position += found
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.fail()

    def fail(self) -> NoReturn:
        _, token, start = self.tokens[self.position]
        where = f" at {token!r} (character {start + 1})" if token else ""
        hint = _HINTS.get(token, "Put backticks round a name with spaces or signs: `body mass`.")
        raise PynnetError(f"Cannot read {self.text!r}{where}. {hint}")

    def expression(self, tighter_than: int) -> Node:
        outer = self.depth
        self.descend()
        left = self.operand()
        while (power := BINARY.get(operator := self.operator(), 0)) > tighter_than:
            self.position += 1
            # Only a sum of terms is walked without recursion, and so may be of any length.
            if operator not in ("+", "-") or self.open_calls or not self.among_terms:
                self.descend()
            self.among_terms |= operator == "~"
            left = call(operator, left, self.expression(power - (operator == "^")))
        self.depth = outer
        return left

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise PynnetError(
                f"An expression nests more than {MAX_DEPTH} deep. Make it a column of the data."
            )

    def operand(self) -> Node:
        kind, token, _ = self.tokens[self.position]
        self.position += 1
        if kind == "number":
            return Const(float(token.rstrip("L")))
        if kind == "text":
            return Const(_unquoted(token))
        if kind == "backticked":
            return Name(_unquoted(token))
        if kind == "name" and self.accept("("):
            return _respelt(self.arguments(token, ")"))
        if kind == "name":
            return Const(LITERALS[token]) if token in LITERALS else Name(token)
        if token in UNARY:
            return call(token, self.expression(UNARY[token]))
        if token == "[":
            return self.arguments("c", "]")
        if token in ("(", "{"):
            inner = self.expression(0)
            self.expect(")" if token == "(" else "}")
            return call("(" if token == "(" else "I", inner)
        self.position -= 1
        self.fail()

    def arguments(self, function: str, closing: str) -> Call:
        args, names = [], []
        self.open_calls += 1
        while not self.accept(closing):
            kind, keyword, _ = self.tokens[self.position]
            if kind in ("name", "backticked", "text") and self.peek(1) == "=":
                names.append(keyword if kind == "name" else _unquoted(keyword))
                self.position += 2
            else:
                names.append("")
            args.append(self.expression(0))
            if self.peek() != closing:
                self.expect(",")
        self.open_calls -= 1
        return Call(function, tuple(args), tuple(names))


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1])


def _respelt(node: Call) -> Node:
    """Settle the calls whose parts are not what they seem: Q("a b"), C(g, sum) and x.mean()."""
    owner, _, method = node.function.rpartition(".")
    match node:
        case Call(_, ()) if owner and method in _METHODS:
            return call(_METHODS[method], Name(owner))
        case Call("Q", (Const(str(name)),)):
            return Name(name)
        case Call("C", (factor, Name(name), *rest)) if contrast_name(name):
            return Call("C", (factor, Const(name, name), *rest), node.names)
    return node
