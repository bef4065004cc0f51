"""Runs before each vignette, to keep the building machine's affairs out of its output."""

import warnings

from pynnet import jit

warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
jit._CompileNotice.said = True
