"""Names and numbers as R spells them."""

import math
import re

NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_PLAIN_NAME = re.compile(rf"(?!_){NAME}")
LITERALS = {
    **{"TRUE": True, "FALSE": False, "NULL": None, "True": True, "False": False, "None": None},
    **{"NA": math.nan, "NaN": math.nan, "Inf": math.inf},
}
_RESERVED = {*LITERALS, "if", "else", "repeat", "while", "function", "for", "in", "next", "break"}


def quoted(name: str) -> str:
    """Put backticks round a name that needs them."""
    if _PLAIN_NAME.fullmatch(name) and name not in _RESERVED:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def number_text(value: float) -> str:
    """Write a number as R does: 15 digits, in the shorter of fixed and scientific notation."""
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    mantissa, exponent = f"{value + 0.0:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = len(mantissa.partition(".")[2]) - int(exponent)
    return min(f"{value + 0.0:.{max(decimals, 0)}f}", f"{mantissa}e{exponent}", key=len)
