"""The sparse terms: words(), embed() and a sparse x."""

import string
from array import array
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from pynnet.arguments import check_memory, flag, whole_number
from pynnet.arrays import Floats
from pynnet.errors import PynnetError, suggestion
from pynnet.formula.names import Names
from pynnet.formula.syntax import Call, Const, Name, Node, r_text
from pynnet.tables.reading import has_rows
from pynnet.tables.values import Value, as_factor, listing, plain

_OPTIONS: dict[str, dict[str, Any]] = {
    "words": {"top": 10000, "tokenizer": None},
    "embed": {"dim": None, "vectors": None, "freeze": False, "tokenizer": None, "top": None},
}
BAG_FUNCTIONS = tuple(_OPTIONS)
_DEFAULT_DIM = 8
_SIGNS = string.punctuation.replace("'", "").encode()
_SIGNS_TO_SPACES = bytes.maketrans(_SIGNS, b" " * len(_SIGNS))
_OTHER_SIGNS = {"’": "'"} | dict.fromkeys("‘“”„«»–—…¡¿、。，！？", " ")


def split_words(text: str) -> list[str]:
    """Split at spaces and punctuation, in lower case. Apostrophes stay: "don't" is one word."""
    if not text.isascii():
        for sign, plain_sign in _OTHER_SIGNS.items():
            text = text.replace(sign, plain_sign)
    # Translating bytes is several times quicker than a regular expression.
    return text.lower().encode(errors="replace").translate(_SIGNS_TO_SPACES).decode().split()


@dataclass(frozen=True, eq=False)
class Bag:
    """Sparse inputs: ``words()``, ``embed()`` or a sparse x.

    Attributes
    ----------
    name : str
        The term's label.
    matrix : scipy.sparse.csr_array
        A row per case and a column per token. For ``embed()`` each row sums to 1, or to 0 if it
        has no known token, so ``matrix @ table`` is its mean vector.
    tokens : tuple
        The columns' labels.
    dim : int or None
        The length of a vector, or None where the columns are themselves inputs.
    vectors : numpy.ndarray or None
        Pretrained vectors, with NaN for the tokens that their table lacks.
    trainable : bool
        Whether training may change the vectors.
    """

    name: str
    matrix: Any
    tokens: tuple[Any, ...]
    dim: int | None = None
    vectors: Floats | None = None
    trainable: bool = True


@dataclass(frozen=True, eq=False)
class Tokens:
    """How often each token is in each row. A sample keeps this, so folds need not tokenise."""

    counts: Any
    labels: tuple[Any, ...]
    vectors: Floats | None = None

    def __getitem__(self, rows: Any) -> Tokens:
        return replace(self, counts=self.counts[rows])


@dataclass(frozen=True, eq=False)
class BagTerm:
    """A sparse term's options and vocabulary. A sparse x has no `tree`."""

    label: str
    tree: Node | None
    top: int | None = None
    dim: int | None = None
    trainable: bool = True
    tokenizer: str | None = None  # the name of a function of the user's
    split: bool = True  # False where each text is one token, as it stands
    tokens: tuple[Any, ...] = ()
    vectors: Floats | None = None

    @cached_property
    def _position(self) -> dict[Any, int]:
        return {token: j for j, token in enumerate(self.tokens)}

    def tokenise(self, value: Value, functions: Mapping[str, Callable[..., Any]]) -> Tokens:
        """Count the tokens of each row."""
        tokenizer = functions[self.tokenizer] if self.tokenizer else split_words
        ids: dict[Any, int] = defaultdict(count().__next__)
        found, ends = array("q"), [0]
        for document in _documents(value):
            if isinstance(document, str) and self.split:
                document = tokenizer(document)
                if not has_rows(document):
                    raise PynnetError(
                        f"The tokenizer of {self.label} must return a list of tokens, not "
                        f"{type(document).__name__}."
                    )
            elif not isinstance(document, tuple):
                document = () if document is None else (document,)
            found.extend(map(ids.__getitem__, document))
            ends.append(len(found))
        labels = sorted(ids, key=str)
        rank = np.argsort(np.array([ids[label] for label in labels], dtype=np.int64))
        parts = np.ones(len(found)), rank[np.asarray(found)], ends
        counts = csr_array(parts, shape=(len(value), len(labels)))
        counts.sum_duplicates()
        return Tokens(counts, tuple(map(plain, labels)))

    def learn(self, tokens: Tokens) -> BagTerm:
        """Choose the vocabulary: the most frequent tokens first, and ties alphabetically."""
        totals = np.bincount(tokens.counts.indices, tokens.counts.data, len(tokens.labels))
        chosen = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)][: self.top]
        check_memory(f"The vectors of {self.label}", len(chosen) * (self.dim or 1), "Lower top.")
        vectors = None if tokens.vectors is None else tokens.vectors[chosen]
        return replace(self, tokens=tuple(tokens.labels[j] for j in chosen), vectors=vectors)

    def bag(self, tokens: Tokens) -> Bag:
        """Keep the tokens of the vocabulary."""
        counts = tokens.counts
        if self.tree is None:
            return Bag(self.label, counts, self.tokens)
        column = np.array([self._position.get(t, -1) for t in tokens.labels], dtype=np.int64)
        known = np.flatnonzero(column[counts.indices] >= 0)
        ends = np.searchsorted(known, counts.indptr)
        data = counts.data[known] if self.dim else np.ones(len(known))
        shape = counts.shape[0], len(self.tokens)
        matrix = csr_array((data, column[counts.indices[known]], ends), shape=shape)
        matrix.sort_indices()
        if self.dim:
            matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
        return Bag(self.label, matrix, self.tokens, self.dim, self.vectors, self.trainable)


def _documents(value: Value) -> Any:
    is_texts = isinstance(value, np.ndarray) and value.dtype == object
    return value if is_texts else as_factor(value).labels()


def text_argument(node: Call) -> Node:
    """Return the expression that a words() or embed() term reads."""
    if not node.args or node.names[0] not in ("", "text", "word"):
        raise PynnetError(f"{r_text(node)} needs a column first, as in {node.function}(text).")
    return node.args[0]


def learn_bag(node: Call, tree: Node, value: Value, names: Names) -> tuple[BagTerm, Tokens]:
    """Read a term's options, tokenise its training rows and choose its vocabulary."""
    label, options = r_text(node), _options(node, names)
    top = None if options["top"] is None else whole_number("top", options["top"], 1)
    term, table = BagTerm(label, tree, top, tokenizer=options["tokenizer"]), None
    if node.function == "embed":
        table = None if options["vectors"] is None else _vector_table(label, options["vectors"])
        width = _DEFAULT_DIM if table is None else table.shape[1]
        dim = width if options["dim"] is None else whole_number("dim", options["dim"], 1)
        if table is not None and dim != width:
            raise PynnetError(f"The vectors of {label} have {width} numbers each: leave dim out.")
        if flag("freeze", options["freeze"]) and table is None:
            raise PynnetError(f"{label} has nothing to freeze: give it pretrained vectors.")
        is_level = getattr(value, "kind", "text") != "text" or not any(
            isinstance(text, str) and " " in text for text in _documents(value)
        )
        split = term.tokenizer is not None or not is_level
        term = replace(term, dim=dim, trainable=not options["freeze"], split=split)
    tokens = term.tokenise(value, names.functions)
    if not tokens.labels:
        raise PynnetError(f"{label} found no tokens: every text is empty.")
    if table is not None:
        vectors = table.reindex(pd.Index(list(tokens.labels), dtype=object)).to_numpy()
        if np.isnan(vectors).all():
            raise PynnetError(
                f"The vectors of {label} are for {listing(table.index.tolist(), 3)}, and none is "
                f"for a token of the data, such as {listing(tokens.labels, 3)}."
            )
        tokens = replace(tokens, vectors=vectors)
    return term.learn(tokens), tokens


def _options(node: Call, names: Names) -> dict[str, Any]:
    options = dict(_OPTIONS[node.function])
    unnamed = (key for key in list(options) if key not in node.names)
    for key, arg in zip(node.names[1:], node.args[1:], strict=True):
        key = key or next(unnamed, "")
        if key not in options:
            raise PynnetError(
                f"{node.function}() takes a column and then {', '.join(options)}, not "
                f"{key or r_text(arg)}.{suggestion(key, options)}"
            )
        if key not in ("tokenizer", "vectors") or arg == Const(None):
            options[key] = names.bind([Call("(", (arg,), ("",))]).learn(arg).value
            continue
        found = names.find(arg.name) if isinstance(arg, Name) else None
        if found is None or callable(found) != (key == "tokenizer"):
            kind = "function" if key == "tokenizer" else "table"
            raise PynnetError(f"{key} must be the name of a {kind} of yours, not {r_text(arg)}.")
        options[key] = found
        if key == "tokenizer":
            options[key] = name = r_text(arg)
            names.functions[name] = names.captured[name] = found
    return options


def _vector_table(label: str, vectors: Any) -> pd.DataFrame:
    """Return floats indexed by token, from a dict, or a frame with tokens as index or column."""
    try:
        if isinstance(vectors, Mapping):
            table = pd.DataFrame(np.array(list(vectors.values())), index=list(vectors))
        else:
            table = vectors if isinstance(vectors, pd.DataFrame) else vectors.to_pandas()
        if not pd.api.types.is_numeric_dtype(table.iloc[:, 0]):
            table = table.set_index(table.columns[0])
        table = table[~table.index.duplicated()].astype(np.float64)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise PynnetError(
            f"The vectors of {label} must be a dict, or a data frame with a row of numbers for "
            "each token and the tokens as its index or first column."
        ) from error
    if np.isinf(table.to_numpy()).any():
        raise PynnetError(f"The vectors of {label} hold infinite values.")
    return table


def sparse_tokens(x: Any, what: str) -> Tokens:
    """Copy a sparse matrix, as floats stored row by row."""
    counts = csr_array(x, dtype=np.float64, copy=True)
    if counts.ndim != 2 or not np.isfinite(counts.data).all():
        raise PynnetError(f"A sparse {what} must have rows and columns of finite numbers.")
    return Tokens(counts, ())
