"""Fits to and from R."""

from pynnet.errors import PynnetError
from pynnet.io.budget import within_memory
from pynnet.io.files import FilePath
from pynnet.io.r.caret import read_train
from pynnet.io.r.fit import RFit
from pynnet.io.r.rds import read_rds, write_rds
from pynnet.io.r.reading import read_fit
from pynnet.io.r.writing import r_object
from pynnet.models.fit import Fit


def to_r(fit: Fit, path: FilePath) -> None:
    """Write a fit as an ``.rds`` file that R's own ``predict`` accepts.

    In R, use ``library(nnet); predict(readRDS(path), newdata)``. Standardizing is folded into the
    weights. Like R's own fits, the file holds the fitted values and residuals.

    Parameters
    ----------
    fit : Fit
        From `nnet`, `multinom` or `from_r`, or an `avnnet` with linear outputs.
    path : str or path

    Raises
    ------
    PynnetError
        If R could not predict from the fit: an `mlp`, say, or a formula with a Python function.
    """
    try:
        write_rds(r_object(fit), path)
    except RecursionError:
        raise PynnetError(
            "The formula has too many terms to write for R. Fit to a NumPy array x instead."
        ) from None


def from_r(path: FilePath, *, max_size: float | None = None) -> RFit:
    """Read a fit of ``nnet`` or ``multinom`` that R wrote with ``saveRDS``. No R is needed.

    Parameters
    ----------
    path : str or path
        The file may also hold such a fit inside an object from caret's ``train``.
    max_size : float, optional
        The most bytes that the file may unpack to. By default, 128 MiB plus 100 times its size.

    Returns
    -------
    RFit
        It predicts and prints. R keeps no predictors, so whatever needs them is refused.

    Raises
    ------
    PynnetError
        If the file does not show what a term meant, as with ``I(x - mean(x))``; if it has a
        part that is not understood, such as a caret recipe; or if it unpacks to too much.
    """
    try:
        with within_memory(path):
            model = read_rds(path, max_size)
            trained = "train" in model.attribute("class").texts()
            return read_train(model) if trained else read_fit(model)
    except PynnetError:
        raise
    except RecursionError:
        raise PynnetError(f"The formula in {path} is nested too deeply to read.") from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise PynnetError(f"{path} does not hold a whole nnet or multinom fit: {error}.") from error
