"""A sample's response and offsets, as a family's output units see them."""

from dataclasses import replace
from typing import Any

import numpy as np

from pynnet.arrays import Floats, Ints
from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.sample import Sample
from pynnet.errors import PynnetError
from pynnet.families.binomial import BINOMIAL
from pynnet.families.family import Family, Start
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import MULTINOMIAL
from pynnet.families.scorer import Scorer, targets_of


def count_outputs(design: Design, family: Family) -> int:
    """Return the number of means that a model gives for each row."""
    levels = design.response.levels
    if levels is None:
        return len(design.response.columns) + len(family.further_means)
    return 1 if len(levels) == 2 and not family.joint else len(levels)


def count_responses(sample: Sample, family: Family) -> int:
    """Return how many responses a regression fits apart. Classes are one response."""
    return 1 if family.joint or sample.y.ndim == 1 else len(sample.design.response.columns)


def may_be_overdispersed(sample: Sample, family: Family) -> bool:
    """Tell whether the family fixes a variance that these counts or proportions need not obey."""
    means = count_outputs(sample.design, family)
    if family.free_dispersion or family.extra_labels(means):
        return False
    return family.has_dispersion(targets_of(sample.y, means)) and as_cases(sample, family) is sample


def is_binary(y: Any, family: Family) -> bool:
    """Tell whether the response is one column of zeros and ones that stand for two classes."""
    return family.probability and y.shape[1:] == (1,) and bool(((y == 0) | (y == 1)).all())


def has_classes(y: Any, family: Family) -> bool:
    """Tell whether each row has one class: a factor's code, or a 0 or 1 that stands for one."""
    return y.ndim == 1 or is_binary(y, family)


def start_for(sample: Sample, family: Family) -> Start:
    """Return the family's rough null model of a sample."""
    outputs = count_outputs(sample.design, family)
    targets, offsets = targets_of(sample.y, outputs), offsets_of(sample.inputs, family, outputs)
    return family.start(targets.T, None if offsets is None else offsets.T, sample.weights)


def scorer_for(sample: Sample, family: Family) -> Scorer:
    """Return what scores this family's fits to a sample."""
    if has_classes(sample.y, family):
        return Scorer.of(family, True)
    # A deviance may need extras, which must be the same for all fits.
    means = count_outputs(sample.design, family)
    if family.extra_labels(means):
        family = family.at(start_for(sample, family).links[family.count_links(means) :])
    return Scorer.of(family, False)


def usual_family(sample: Sample) -> Family:
    """Return the family of an ordinary regression of the response."""
    if (levels := sample.design.response.levels) is not None:
        return MULTINOMIAL if len(levels) > 2 else BINOMIAL
    return BINOMIAL if np.isin(sample.y, (0, 1)).all() else GAUSSIAN


def offsets_of(inputs: Inputs, family: Family, outputs: int) -> Floats | None:
    """Return the offset as rows by outputs."""
    offset, outputs = inputs.offset, family.count_links(outputs)
    if offset is None:
        return None
    spread = family.link_offsets(offset, outputs) if offset.shape[1] == 1 else offset
    if spread.shape[1] != outputs:
        raise PynnetError(
            f"The offset has {offset.shape[1]} column(s) but the model has {outputs} outputs. "
            "Give one for each, as in offset(cbind(a, b, c))."
        )
    return spread


def split_counts(sample: Sample, family: Family) -> tuple[Sample, Ints]:
    """Give each class of a row of counts its own row, weighted by the count, and say whose it was.

    The criterion keeps its minimum. Folds, resamples and sandwiches can then treat the cases, and
    not the table's rows, as the independent units. Proportions weighted by their trials are
    counts too. Any other sample comes back as it is.
    """
    counted = sample.cases.are_counts and (sample.weighted or family.joint)
    found = family.split(sample.y, sample.weights) if counted and sample.y.ndim == 2 else None
    if found is None:
        return sample, np.arange(len(sample))
    counts, classes = found
    rows, columns = np.nonzero(counts)
    cases = sample.take(rows, relearn=False)
    return replace(cases, y=classes[columns], weights=counts[rows, columns], weighted=True), rows


def as_cases(sample: Sample, family: Family) -> Sample:
    """Return the sample of `split_counts`."""
    return split_counts(sample, family)[0]
