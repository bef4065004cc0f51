"""Formulas and data frames to arrays, and the same again for new data."""

from pynnet.design.build import make_sample, model_matrix
from pynnet.design.design import Design
from pynnet.design.helpers import class_ind, scale, which_is_max
from pynnet.design.inputs import Bag, Inputs
from pynnet.design.parts import design_from_parts
from pynnet.design.response import Response
from pynnet.design.sample import Sample
from pynnet.design.terms import update_formula

__all__ = [
    "Bag",
    "Design",
    "Inputs",
    "Response",
    "Sample",
    "class_ind",
    "design_from_parts",
    "make_sample",
    "model_matrix",
    "scale",
    "update_formula",
    "which_is_max",
]
