"""Everything that a saved file may name. Nothing else is ever built or called from one."""

from collections.abc import Callable
from typing import Any

from pynnet.data.design import Design
from pynnet.data.inputs import Inputs
from pynnet.data.response import Response
from pynnet.data.sample import Sample
from pynnet.evaluate.grid_search import FoldLabels, GridSearch, TunedAvnnet, TunedNnet
from pynnet.evaluate.stepwise import SteppedFit
from pynnet.formula import syntax
from pynnet.formula.columns import Expression
from pynnet.formula.contrasts import Contrast
from pynnet.formula.text import Bag, BagTerm, Tokens
from pynnet.io.r.fit import NoRows, RFit, RModel
from pynnet.models.avnnet.api import avnnet
from pynnet.models.avnnet.fit import AvnnetFit, AvnnetModel
from pynnet.models.baselines.additive import AdditiveFit, AdditiveModel
from pynnet.models.baselines.fit import Columns, NullFit, NullModel
from pynnet.models.baselines.linear import LinearFit, LinearModel
from pynnet.models.baselines.splines import Spline
from pynnet.models.call import Call
from pynnet.models.mlp.api import mlp
from pynnet.models.mlp.fit import MlpFit, MlpModel
from pynnet.models.mlp.training import Validation
from pynnet.models.multinom.api import multinom
from pynnet.models.multinom.fit import MultinomFit, MultinomModel
from pynnet.models.multinom.separation import Separation
from pynnet.models.nnet.api import nnet
from pynnet.models.nnet.fit import NnetFit, NnetModel
from pynnet.models.nnet.penalty import Choice
from pynnet.models.scaling import Scaling
from pynnet.network.shape import Activation, Network, Output, Table
from pynnet.optimize.minibatch import Progress
from pynnet.optimize.restarts import Control
from pynnet.optimize.search import Solutions
from pynnet.optimize.whitening import Basis
from pynnet.tables.values import Factor, Matrix

# These names and their fields are the file format: renaming one needs a new format version.
RECORDS: dict[str, type] = {"FormulaCall": syntax.Call} | {
    record.__name__: record
    for record in (
        *(Bag, BagTerm, Contrast, Design, Expression, Factor, Inputs, Matrix, Response, Sample),
        *(syntax.Const, syntax.Name, Tokens, Call, Control, Network, Scaling, Solutions, Table),
        *(Choice, NnetFit, NnetModel, AvnnetFit, AvnnetModel),
        *(FoldLabels, GridSearch, TunedAvnnet, TunedNnet),
        *(MultinomFit, MultinomModel, Basis, Separation, SteppedFit),
        *(MlpFit, MlpModel, Progress, Validation),
        *(AdditiveFit, AdditiveModel, LinearFit, LinearModel, NullFit, NullModel),
        *(Columns, Spline, NoRows, RFit, RModel),
    )
}
ENUMS = (Activation, Output)
FITTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (avnnet, mlp, multinom, nnet)
}
