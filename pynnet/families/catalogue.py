"""Every family, by its name."""

from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.families.family import Family
from pynnet.families.gamma import GAMMA
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import CENSORED, MULTINOMIAL
from pynnet.families.negative_binomial import NEGATIVE_BINOMIAL
from pynnet.families.ordinal import ORDINAL
from pynnet.families.poisson import POISSON

OFFERED: dict[str, Family] = {
    family.name: family
    for family in (GAUSSIAN, BINOMIAL, POISSON, NEGATIVE_BINOMIAL, GAMMA, ORDINAL)
}
"""Those that ``family=`` takes."""

FAMILIES = OFFERED | {family.name: family for family in (LOGISTIC_SQUARES, MULTINOMIAL, CENSORED)}
