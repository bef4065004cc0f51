"""A formula's terms, in R's order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

lazy from formulaic.parser import DefaultFormulaParser

from pynnet.errors import PynnetError
from pynnet.formula.parser import parse
from pynnet.formula.syntax import (
    Call,
    Const,
    Name,
    Node,
    is_call,
    names_in,
    r_text,
    substitute,
    walk,
)
from pynnet.tables.spelling import quoted

MAX_PRODUCTS = 100_000
"""The most pairs of terms that one operator may cross."""

_Terms = list[frozenset[int]]


@dataclass(frozen=True)
class Formula:
    """An expanded formula. Terms and offsets refer to `expressions` by label."""

    response: Node | None
    expressions: dict[str, Node]
    terms: tuple[tuple[str, ...], ...]
    offsets: tuple[str, ...]
    intercept: bool
    removed: tuple[str, ...] = ()  # variables in no term, whose missing values R still counts
    dotted: tuple[str, ...] = ()  # the variables that "." brought in and that stayed

    @cached_property
    def trees(self) -> tuple[Node, ...]:
        """The response and every expression."""
        return (*([self.response] if self.response else []), *self.expressions.values())


def formula_text(response: str, labels: Iterable[str], intercept: bool) -> str:
    """Write a formula from its term labels."""
    right = " + ".join(labels) or "1"
    return f"{response} ~ {right}{'' if intercept else ' - 1'}".lstrip()


@lru_cache(maxsize=256)
def has_dot(text: str) -> bool:
    """Tell whether the formula's terms depend on the data's columns."""
    return "." in names_in(_sides(text)[1])


@lru_cache(maxsize=256)
def expand(text: str, columns: tuple[str, ...] = ()) -> Formula:
    """Expand a formula, in which "." stands for those `columns` not in the response."""
    response, right = _sides(text)
    taken = names_in(response) if response else ()
    return _Expansion(response, [Name(c) for c in columns if c not in taken]).formula(right)


@lru_cache(maxsize=16)
def main_effects(response: Node, names: tuple[str, ...]) -> Formula:
    """Return the formula with one term for each variable."""
    expressions: dict[str, Node] = {quoted(name): Name(name) for name in names}
    terms = tuple((label,) for label in expressions)
    return Formula(response, expressions, terms, (), True, dotted=names)


def update_formula(old: str, new: str) -> str:
    """Change a formula as R's ``update`` does.

    Parameters
    ----------
    old, new : str
        Formulas. In `new`, a dot stands for the same side of `old`.

    Returns
    -------
    str
        For ``"y ~ x"`` and ``". ~ . + z"``, ``"y ~ x + z"``.
    """
    (old_response, old_right), (response, right) = _sides(old), _sides(new)
    if old_response is not None:
        response = substitute(response or Name("."), {".": old_response})
    left = r_text(response) if response else ""
    if has_dot(old):  # Only the data can say what the old dot holds, so nothing is simplified.
        inner = Const(None, "." if old_right == Name(".") else f"({r_text(old_right)})")
        return f"{left} ~ {r_text(substitute(right, {'.': inner}))}".lstrip()
    result = _Expansion(response, [old_right]).formula(right)
    return formula_text(left, [*map(":".join, result.terms), *result.offsets], result.intercept)


def _sides(text: str) -> tuple[Node | None, Node]:
    tree = parse(text)
    if not isinstance(tree, Call) or sum(is_call(node, "~") for node in walk(tree)) != 1:
        raise PynnetError(f"The formula {text!r} needs one ~, as in 'y ~ x + z'.")
    if tree.function != "~":
        raise PynnetError(f"The ~ of {text!r} must stand outside all brackets.")
    return (tree.args[0] if len(tree.args) == 2 else None), tree.args[-1]


class _Expansion:
    """Numbers the expressions in order of appearance; a term is a set of such numbers."""

    def __init__(self, response: Node | None, dot: Sequence[Node]) -> None:
        self.response, self.dot = response, dot
        self.numbers: dict[str, int] = {}
        self.nodes: list[Node] = []
        self.intercept = True

    def formula(self, right: Node) -> Formula:
        own = self.leaf(self.response) if self.response else []
        found = sorted((term for term in self.terms(right, True) if term not in own), key=len)
        labels = list(self.numbers)
        offsets = [i for i, node in enumerate(self.nodes) if is_call(node, "offset")]
        if any(len(term) > 1 and term.intersection(offsets) for term in found):
            raise PynnetError("An offset cannot be part of an interaction: add it with +.")
        terms = [sorted(term) for term in found if term.isdisjoint(offsets)]
        used = {i for term in terms for i in term}.union(offsets)
        unused = (node for i, node in enumerate(self.nodes) if i not in used and i >= len(own))
        dotted = (node.name for node in self.dot if isinstance(node, Name))
        return Formula(
            self.response,
            {labels[i]: self.nodes[i] for i in sorted(used)},
            tuple(tuple(labels[i] for i in term) for term in terms),
            tuple(labels[i] for i in offsets),
            self.intercept,
            tuple(node.name for node in unused if isinstance(node, Name)),
            tuple(name for name in dotted if self.numbers.get(quoted(name)) in used),
        )

    def leaf(self, node: Node) -> _Terms:
        number = self.numbers.setdefault(r_text(node), len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return [frozenset([number])]

    def terms(self, node: Node, adding: bool) -> _Terms:
        match node:
            case Name("."):
                return self.dotted(adding)
            case Const(0 | 1):
                self.intercept = adding == bool(node.value)
                return []
            case Const():
                raise PynnetError(
                    f"{r_text(node)} is not a term. Put arithmetic inside I(), as in I(2 * x), "
                    "and backticks round an unusual name, as in `body mass`."
                )
            case Call("(" | "+", (inner,)):
                return self.terms(inner, adding)
            case Call("-", (inner,)):
                self.terms(inner, not adding)
                return []
            case Call("+" | "-"):
                return self.sum(node, adding)
            case Call("^", (base, exponent)):
                return _power(self.terms(base, adding), exponent)
            case Call(":" | "*" | "/" | "%in%", (left, right)):
                return _cross(node.function, self.terms(left, adding), self.terms(right, adding))
            case Call("|"):
                raise PynnetError(
                    f"{r_text(node)} is not a term: there are no random effects. Use groups= for "
                    "clustered rows, or I(a | b) for a logical or."
                )
        return self.leaf(node)

    def dotted(self, adding: bool) -> _Terms:
        # A column may itself be called ".", so a name is not expanded again.
        each = (self.leaf(n) if isinstance(n, Name) else self.terms(n, adding) for n in self.dot)
        return [term for terms in each for term in terms]

    def sum(self, node: Node, adding: bool) -> _Terms:
        steps = []  # A loop, because a sum of thousands of terms is too deep for recursion.
        while isinstance(node, Call) and node.function in ("+", "-") and len(node.args) == 2:
            steps.append((node.function == "+", node.args[1]))
            node = node.args[0]
        total = dict.fromkeys(self.terms(node, adding))
        for plus, operand in reversed(steps):
            for term in self.terms(operand, adding == plus):
                if plus:
                    total[term] = None
                else:
                    total.pop(term, None)
        return list(total)


def _power(base: _Terms, exponent: Node) -> _Terms:
    order = exponent.value if isinstance(exponent, Const) else None
    if not isinstance(order, float) or not order.is_integer() or order < 1:
        raise PynnetError(
            f"^{r_text(exponent)} is not an order of interaction. "
            f"For a power, write I(x^{r_text(exponent)})."
        )
    result = base
    for _ in range(min(int(order), len(base)) - 1):
        result = _cross(":", base, result)
    return result


def _cross(operator: str, left: _Terms, right: _Terms) -> _Terms:
    """Have formulaic cross two lists of terms, written with placeholders."""
    if not left or not right:
        return [] if operator == ":" else left or right
    if operator == "%in%":  # formulaic's own %in% adds the main effect of the right side.
        operator, right = ":", [frozenset[int]().union(*right)]
    if len(left) * len(right) > MAX_PRODUCTS:
        raise PynnetError(
            f"The formula crosses {len(left):,} terms with {len(right):,}, over the limit of "
            f"{MAX_PRODUCTS:,} pairs. Leave interactions to the hidden units."
        )
    sums = (_placeholders([":".join(f"v{i}" for i in t) for t in side]) for side in (left, right))
    parsed = DefaultFormulaParser(include_intercept=False).get_terms(operator.join(sums))
    crossed = (frozenset(int(factor.expr[1:]) for factor in term.factors) for term in parsed.root)
    return list(dict.fromkeys(crossed))


def _placeholders(terms: list[str]) -> str:
    """Write a sum as a balanced tree, which formulaic reads in n log n steps."""
    if len(terms) == 1:
        return f"({terms[0]})"
    half = len(terms) // 2
    return f"({_placeholders(terms[:half])} + {_placeholders(terms[half:])})"
