"""Every family, by its name."""

from pynnet.families.binomial import BINOMIAL, LOGISTIC_SQUARES
from pynnet.families.family import Family
from pynnet.families.gaussian import GAUSSIAN
from pynnet.families.multinomial import CENSORED, MULTINOMIAL

FAMILIES: dict[str, Family] = {
    family.name: family for family in (GAUSSIAN, BINOMIAL, LOGISTIC_SQUARES, MULTINOMIAL, CENSORED)
}
