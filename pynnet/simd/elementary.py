"""exp, log and the unit functions on lanes, right to the last bit or two.

libm's own take one number at a time. NaN goes through all of these unchanged.
"""

import math

from pynnet.jit import inline
from pynnet.simd.lanes import Lanes, exponent_field, filled, if_less, low_bits_to_exponent

CLIP = 15.0
"""R's logistic function is exactly 0 or 1 beyond this."""

UNDERFLOW = -708.0
"""The least argument for which `exp` is a normal number."""

# ln 2 in two parts, the first short enough to multiply by an exponent exactly.
_LN2_HIGH = round(math.log(2) * 2**32) / 2**32
_LN2_LOW = -4.2009150726810846e-11
_LOG2_E = 1 / math.log(2)
_SQRT2 = math.sqrt(2)
# Adding this rounds to a whole number k, and leaves k's biased exponent in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
_PADE = [math.comb(6, power) / math.perm(12, power) for power in range(6, -1, -1)]
_PADE_EVEN, _PADE_ODD = tuple(_PADE[::2]), tuple(_PADE[1::2])
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))


@inline
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    value = filled(coefficients[0])
    for k in range(1, len(coefficients)):
        value = value * x + coefficients[k]
    return value


@inline
def _exp_as_ratio(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return a numerator and a denominator, by Padé's approximant of degree 6."""
    rounded = x * _LOG2_E + _ROUNDER
    twos = rounded - _ROUNDER
    rest = x - twos * _LN2_HIGH - twos * _LN2_LOW
    square = rest * rest
    even, odd = _polynomial(_PADE_EVEN, square), _polynomial(_PADE_ODD, square)
    return (even + odd * rest) * low_bits_to_exponent(rounded), even - odd * rest


@inline
def exp(x: Lanes) -> Lanes:
    """Return e to the `x`, for `x` between `UNDERFLOW` and its negative."""
    numerator, denominator = _exp_as_ratio(x)
    return numerator / denominator


@inline
def log(x: Lanes) -> Lanes:
    """Return the natural logarithm of positive normal numbers."""
    twos = exponent_field(x * _SQRT2) - 1023.0
    near_one = x * low_bits_to_exponent(_ROUNDER - twos)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return twos * _LN2_HIGH + (ratio * _polynomial(_ATANH_SERIES, ratio * ratio) + twos * _LN2_LOW)


@inline
def logistic(x: Lanes) -> Lanes:
    """Return R's clipped logistic function."""
    numerator, denominator = _exp_as_ratio(x)
    smooth = numerator / (numerator + denominator)
    return if_less(x, -CLIP, 0.0, if_less(CLIP, x, 1.0, smooth))


@inline
def softplus(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return log(1 + exp(x)), and its derivative: the logistic function, unclipped."""
    low = if_less(x, 0.0, x, 0.0 - x)
    small = exp(if_less(low, UNDERFLOW / 2, UNDERFLOW / 2, low))  # its square is still normal
    return if_less(x, 0.0, 0.0, x) + log(1.0 + small), if_less(x, 0.0, small, 1.0) / (1.0 + small)


@inline
def tanh(x: Lanes) -> Lanes:
    """Return the hyperbolic tangent, to an absolute error of about 2e-16."""
    numerator, denominator = _exp_as_ratio(x + x)
    smooth = (numerator - denominator) / (numerator + denominator)
    return if_less(x, -20.0, -1.0, if_less(20.0, x, 1.0, smooth))
