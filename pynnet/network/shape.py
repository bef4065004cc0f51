"""What a network is made of, and the order of its weights.

One flat vector holds the weights, in R's order: layer by layer and unit by unit, each unit's
bias and then a weight for each unit of the layer before. With `skip`, each output also has a
weight for each input. Lookup tables, if any, follow entry by entry, and then the family's extras.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pynnet.arrays import Bools, Floats, Ints
from pynnet.families.family import Family


class Activation(IntEnum):
    """The function of the hidden units."""

    LOGISTIC = 0
    TANH = 1
    RELU = 2
    MIXED = 3  # tanh and ReLU units by turns


class Embedding(NamedTuple):
    """Weights that a sparse row looks up: one vector for each of its `entries` columns.

    With a `dim`, the looked-up vectors add up to `dim` further inputs (an embedding).
    With none, the sparse columns are inputs themselves and feed the first layer.
    """

    entries: int
    dim: int | None = None


class Layer(NamedTuple):
    """A layer's place in the weight vector."""

    start: int
    units: int
    fan_in: int  # weights of one unit, its bias included

    def of(self, wts: Floats) -> Floats:
        """View this layer's part of `wts` (or of each row of it) as units by fan-in."""
        part = wts[..., self.start : self.start + self.units * self.fan_in]
        return part.reshape(*wts.shape[:-1], self.units, self.fan_in)


@dataclass(frozen=True)
class Network:
    """The shape of a feed-forward network of any depth."""

    inputs: int  # dense ones
    hidden: tuple[int, ...]
    outputs: int
    family: Family
    skip: bool = False  # implied where there is no hidden layer
    activation: Activation = Activation.LOGISTIC
    embeddings: tuple[Embedding, ...] = ()
    means: int = 0  # that the output units give; by default, one each
    exact: bool = False  # whether a sure mistake costs its true log loss, which R limits

    def __post_init__(self) -> None:
        object.__setattr__(self, "means", self.means or self.outputs)

    @classmethod
    def giving(cls, means: int, family: Family, inputs: int, **rest: Any) -> Network:
        """Return a network with as many output units as a family needs for so many means."""
        return cls(inputs, outputs=family.count_links(means), family=family, means=means, **rest)

    @cached_property
    def extras(self) -> int:
        """The number of the family's own parameters."""
        return len(self.family.extra_labels(self.means))

    def family_at(self, wts: Floats) -> Family:
        """Return the family with the extras in these weights, or in each of a stack of them."""
        return self.family.at(wts[..., self.size - self.extras :])

    @cached_property
    def decayed(self) -> Bools:
        """The weights that a single decay applies to.

        In R's families that is all of them. In the others, the output's bias carries the
        response's units, and so goes free, as do the extras.
        """
        decayed = np.arange(self.size) < self.size - self.extras
        decayed[self.biases[-self.outputs :]] = self.family.in_r
        return decayed

    @cached_property
    def width(self) -> int:
        """The number of input units: dense inputs, then embeddings."""
        return self.inputs + sum(table.dim or 0 for table in self.embeddings)

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        """The hidden layers, then the output layer."""
        layers, start, sources = [], 0, self.width
        for units in self.hidden:
            layers.append(Layer(start, units, 1 + sources))
            start, sources = start + units * (1 + sources), units
        skipping = self.width if self.skip and self.hidden else 0
        return (*layers, Layer(start, self.outputs, 1 + sources + skipping))

    @cached_property
    def embedding_places(self) -> tuple[Layer, ...]:
        """Each table's place: a "unit" is one entry, and its "fan-in" the entry's vector."""
        last = self.layers[-1]
        places, start = [], last.start + last.units * last.fan_in
        for table in self.embeddings:
            places.append(Layer(start, table.entries, table.dim or self.layers[0].units))
            start += table.entries * places[-1].fan_in
        return tuple(places)

    @cached_property
    def size(self) -> int:
        """The number of weights."""
        parts = self.layers + self.embedding_places
        return sum(part.units * part.fan_in for part in parts) + self.extras

    @cached_property
    def biases(self) -> Ints:
        """The position of each unit's bias."""
        return np.concatenate([k.start + k.fan_in * np.arange(k.units) for k in self.layers])

    @cached_property
    def from_inputs(self) -> Ints:
        """Units by dense inputs: where the weights that leave the inputs are."""
        everything = np.arange(self.size, dtype=np.float64)
        blocks = [self.layers[0].of(everything)[:, 1:]]
        if self.skip and self.hidden:
            blocks.append(self.layers[-1].of(everything)[:, 1 + self.hidden[-1] :])
        return np.concatenate(blocks)[:, : self.inputs].astype(np.int64)

    @cached_property
    def bias_of(self) -> Ints:
        """For each weight, the position of its unit's bias; in a table, its own."""
        own = np.arange(self.size)
        fan_ins = np.repeat([k.fan_in for k in self.layers], [k.units for k in self.layers])
        own[: fan_ins.sum()] = np.repeat(self.biases, fan_ins)
        return own

    @property
    def is_classic(self) -> bool:
        """Whether it is R's kind: dense inputs, and at most one layer of logistic units."""
        logistic = len(self.hidden) == 1 and self.activation == Activation.LOGISTIC
        return not self.embeddings and (logistic or not self.hidden)

    def labels(self) -> list[str]:
        """Name the weights as R does: ``b->h1``, ``i2->h1``, ``h1->o``.

        Hidden units are numbered on through the layers, and sparse inputs after the input
        units. Entry 7 of an embedding feeds input 3 through ``e7->i3``.
        """
        inputs = [f"i{k + 1}" for k in range(self.width)]
        groups, count = [inputs], 0
        for units in self.hidden:
            groups.append([f"h{count + k + 1}" for k in range(units)])
            count += units
        groups.append(["o"] if self.outputs == 1 else [f"o{k + 1}" for k in range(self.outputs)])
        labels = []
        for sources, units_, layer in zip(groups, groups[1:], self.layers, strict=False):
            fan = ["b", *sources, *inputs][: layer.fan_in]
            labels += [f"{source}->{unit}" for unit in units_ for source in fan]
        embedded, sparse = self.inputs, self.width
        for entries, dim in self.embeddings:
            if dim is None:
                labels += [f"i{sparse + k + 1}->{u}" for k in range(entries) for u in groups[1]]
                sparse += entries
            else:
                fed = inputs[embedded : embedded + dim]
                labels += [f"e{k + 1}->{unit}" for k in range(entries) for unit in fed]
                embedded += dim
        return [*labels, *self.family.extra_labels(self.means)]
