"""R's nnet for Python: neural networks and multinomial models for statisticians."""

from pynnet import datasets
from pynnet.data.build import model_matrix
from pynnet.data.helpers import class_ind, scale, which_is_max
from pynnet.errors import PynnetError, PynnetWarning
from pynnet.evaluate.anova import ModelTests, anova
from pynnet.evaluate.calibration import Calibration, calibration
from pynnet.evaluate.compare import Comparison, compare
from pynnet.evaluate.confusion import Confusion, confusion
from pynnet.evaluate.cross_validate import CrossValidation, cross_validate
from pynnet.evaluate.roc import Roc, roc
from pynnet.evaluate.scores import Scores, score
from pynnet.evaluate.split import Split, split
from pynnet.evaluate.stepwise import add1, drop1, step
from pynnet.evaluate.tune import Tuning, tune
from pynnet.interpret.bootstrap import Bootstrap, bootstrap
from pynnet.interpret.effects import Effects, effects
from pynnet.interpret.importance import Importance, importance
from pynnet.interpret.interactions import Interactions, interactions
from pynnet.interpret.slopes import Slopes, slopes
from pynnet.interpret.term_tests import TermTests, term_tests
from pynnet.io.r.exchange import from_r, to_r
from pynnet.io.saving import load, save
from pynnet.models.avnnet.api import avnnet
from pynnet.models.avnnet.fit import AvnnetFit
from pynnet.models.baselines.additive import AdditiveFit
from pynnet.models.baselines.api import additive, linear
from pynnet.models.baselines.linear.fit import LinearFit
from pynnet.models.bnn.api import bnn
from pynnet.models.bnn.fit import BnnFit
from pynnet.models.bnn.likelihood import LeaveOneOut
from pynnet.models.fit import Fit
from pynnet.models.mlp.api import mlp
from pynnet.models.mlp.fit import MlpFit
from pynnet.models.multinom.api import multinom
from pynnet.models.multinom.fit import MultinomFit
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet.api import nnet
from pynnet.models.nnet.fit import NnetFit
from pynnet.plots.history import plot_history
from pynnet.plots.network import plot_network
from pynnet.plots.relevance import plot_relevance
from pynnet.plots.residuals import plot_residuals
from pynnet.plots.restarts import plot_restarts
from pynnet.plots.weights import plot_weights
from pynnet.reporting.page import report
from pynnet.rng import RRandom
from pynnet.version import __version__

__all__ = [
    "AdditiveFit",
    "AvnnetFit",
    "BnnFit",
    "Bootstrap",
    "Calibration",
    "Comparison",
    "Confusion",
    "CrossValidation",
    "Effects",
    "Fit",
    "Importance",
    "Interactions",
    "LeaveOneOut",
    "LinearFit",
    "MlpFit",
    "ModelTests",
    "MultinomFit",
    "NetworkFit",
    "NnetFit",
    "PynnetError",
    "PynnetWarning",
    "RRandom",
    "Roc",
    "Scores",
    "Slopes",
    "Split",
    "TermTests",
    "Tuning",
    "__version__",
    "add1",
    "additive",
    "anova",
    "avnnet",
    "bnn",
    "bootstrap",
    "calibration",
    "class_ind",
    "compare",
    "confusion",
    "cross_validate",
    "datasets",
    "drop1",
    "effects",
    "from_r",
    "importance",
    "interactions",
    "linear",
    "load",
    "mlp",
    "model_matrix",
    "multinom",
    "nnet",
    "plot_history",
    "plot_network",
    "plot_relevance",
    "plot_residuals",
    "plot_restarts",
    "plot_weights",
    "report",
    "roc",
    "save",
    "scale",
    "score",
    "slopes",
    "split",
    "step",
    "term_tests",
    "to_r",
    "tune",
    "which_is_max",
]
