"""R's nnet for Python: neural networks and multinomial models for statisticians."""

from pynnet import datasets
from pynnet.analysis.anova import ModelTests, anova
from pynnet.analysis.bootstrap import Bootstrap, bootstrap
from pynnet.analysis.calibration import Calibration, calibration
from pynnet.analysis.compare import Comparison, compare
from pynnet.analysis.confusion import Confusion, confusion
from pynnet.analysis.cross_validate import CrossValidation, cross_validate
from pynnet.analysis.effects import Effects, effects
from pynnet.analysis.importance import Importance, importance
from pynnet.analysis.roc import Roc, roc
from pynnet.analysis.scores import Scores, score
from pynnet.analysis.slopes import Slopes, slopes
from pynnet.analysis.split import Split, split
from pynnet.analysis.stepwise import add1, drop1, step
from pynnet.analysis.term_tests import TermTests, term_tests
from pynnet.analysis.tune import Tuning, tune
from pynnet.design import class_ind, model_matrix, scale, which_is_max
from pynnet.errors import PynnetError, PynnetWarning
from pynnet.export.r_exchange import from_r, to_r
from pynnet.export.report import report
from pynnet.export.saving import load, save
from pynnet.models.avnnet import avnnet
from pynnet.models.avnnet_fit import AvnnetFit
from pynnet.models.fit import Fit
from pynnet.models.mlp import mlp
from pynnet.models.mlp_fit import MlpFit
from pynnet.models.multinom import multinom
from pynnet.models.multinom_fit import MultinomFit
from pynnet.models.network_fit import NetworkFit
from pynnet.models.nnet import nnet
from pynnet.models.nnet_fit import NnetFit
from pynnet.plots.history import plot_history
from pynnet.plots.network import plot_network
from pynnet.plots.residuals import plot_residuals
from pynnet.plots.restarts import plot_restarts
from pynnet.plots.weights import plot_weights
from pynnet.rng import RRandom
from pynnet.version import __version__

__all__ = [
    "AvnnetFit",
    "Bootstrap",
    "Calibration",
    "Comparison",
    "Confusion",
    "CrossValidation",
    "Effects",
    "Fit",
    "Importance",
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
    "anova",
    "avnnet",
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
    "load",
    "mlp",
    "model_matrix",
    "multinom",
    "nnet",
    "plot_history",
    "plot_network",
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
