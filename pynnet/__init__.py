"""R's nnet for Python: neural networks and multinomial models for statisticians."""

from pynnet import datasets
from pynnet.design import class_ind, model_matrix, scale, which_is_max
from pynnet.errors import PynnetError, PynnetWarning
from pynnet.models.nnet import nnet
from pynnet.rng import RRandom
from pynnet.version import __version__

__all__ = [
    "PynnetError",
    "PynnetWarning",
    "RRandom",
    "__version__",
    "class_ind",
    "datasets",
    "model_matrix",
    "nnet",
    "scale",
    "which_is_max",
]
