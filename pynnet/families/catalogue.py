"""Every family, with its compiled loss."""

from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES, logistic_loss
from pynnet.families.gamma import GAMMA, gamma_loss
from pynnet.families.gaussian import GAUSSIAN, squares_loss
from pynnet.families.multinomial import CENSORED, MULTINOMIAL, softmax_loss
from pynnet.families.negative_binomial import NEGATIVE_BINOMIAL, negative_binomial_loss
from pynnet.families.ordinal import ORDINAL, ordinal_loss
from pynnet.families.poisson import POISSON, poisson_loss
from pynnet.families.zero_inflated import ZERO_INFLATED_POISSON, zero_inflated_loss

LOSSES = {
    GAUSSIAN: squares_loss,
    BINOMIAL: logistic_loss,
    LOGISTIC_SQUARES: logistic_loss,
    MULTINOMIAL: softmax_loss,
    CENSORED: softmax_loss,
    POISSON: poisson_loss,
    NEGATIVE_BINOMIAL: negative_binomial_loss,
    GAMMA: gamma_loss,
    ORDINAL: ordinal_loss,
    ZERO_INFLATED_POISSON: zero_inflated_loss,
}

FAMILIES = {family.name: family for family in LOSSES}

OFFERED = {
    name: family
    for name, family in FAMILIES.items()
    if family not in (LOGISTIC_SQUARES, MULTINOMIAL, CENSORED)  # R's switches choose these
}
"""Those that ``family=`` takes."""
