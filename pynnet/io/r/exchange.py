"""Fits to and from R. The modules that need the optional rdata package load on first use."""

from pynnet.errors import PynnetError
from pynnet.io.files import FilePath
from pynnet.io.r.fit import RFit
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
    from pynnet.io.r.rds import write_rds
    from pynnet.io.r.writing import r_object

    try:
        write_rds(r_object(fit), path)
    except RecursionError:
        raise PynnetError(
            "The formula has too many terms to write for R. Fit to a NumPy array x instead."
        ) from None


def from_r(path: FilePath) -> RFit:
    """Read a fit of ``nnet`` or ``multinom`` that R wrote with ``saveRDS``. No R is needed.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    RFit
        It predicts and prints. R keeps no predictors, so whatever needs them is refused.
    """
    from pynnet.io.r.rds import read_rds
    from pynnet.io.r.reading import read_fit

    model = read_rds(path)
    try:
        return read_fit(model)
    except PynnetError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise PynnetError(f"{path} does not hold a whole nnet or multinom fit: {error}.") from error
