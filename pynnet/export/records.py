"""Everything that a saved file may name. Nothing else is ever built or called from one."""

from collections.abc import Callable
from typing import Any

from pynnet.analysis.grid_search import FoldLabels, GridSearch, TunedAvnnet, TunedNnet
from pynnet.analysis.stepwise import SteppedFit
from pynnet.design import Bag, Design, Inputs, Response, Sample, syntax
from pynnet.design.bags import BagTerm, Tokens
from pynnet.design.columns import Expression
from pynnet.design.contrasts import Contrast
from pynnet.design.values import Factor, Matrix
from pynnet.export.r_fit import NoRows, RFit, RRecipe
from pynnet.models.additive import AdditiveFit, AdditiveRecipe
from pynnet.models.avnnet import avnnet
from pynnet.models.avnnet_fit import AvnnetFit, AvnnetRecipe
from pynnet.models.baseline import Columns, NullFit, NullRecipe
from pynnet.models.call import Call
from pynnet.models.linear import LinearFit, LinearRecipe
from pynnet.models.mlp import mlp
from pynnet.models.mlp_fit import MlpFit, MlpRecipe
from pynnet.models.mlp_training import Validation
from pynnet.models.multinom import multinom
from pynnet.models.multinom_fit import MultinomFit, MultinomRecipe
from pynnet.models.multinom_separation import Separation
from pynnet.models.nnet import nnet
from pynnet.models.nnet_fit import NnetFit, NnetRecipe
from pynnet.models.penalty import Choice
from pynnet.models.scaling import Scaling
from pynnet.models.splines import Spline
from pynnet.network.shape import Activation, Network, Output, Table
from pynnet.optimize.minibatch import Progress
from pynnet.optimize.restarts import Limits
from pynnet.optimize.search import Solutions
from pynnet.optimize.whitening import Basis

# These names and their fields are the file format: renaming one needs a new format version.
RECORDS: dict[str, type] = {"FormulaCall": syntax.Call} | {
    record.__name__: record
    for record in (
        *(Bag, BagTerm, Contrast, Design, Expression, Factor, Inputs, Matrix, Response, Sample),
        *(syntax.Const, syntax.Name, Tokens, Call, Limits, Network, Scaling, Solutions, Table),
        *(Choice, NnetFit, NnetRecipe, AvnnetFit, AvnnetRecipe),
        *(FoldLabels, GridSearch, TunedAvnnet, TunedNnet),
        *(MultinomFit, MultinomRecipe, Basis, Separation, SteppedFit),
        *(MlpFit, MlpRecipe, Progress, Validation),
        *(AdditiveFit, AdditiveRecipe, LinearFit, LinearRecipe, NullFit, NullRecipe),
        *(Columns, Spline, NoRows, RFit, RRecipe),
    )
}
ENUMS = (Activation, Output)
FITTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (avnnet, mlp, multinom, nnet)
}
