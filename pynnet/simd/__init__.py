"""Arithmetic on vector registers, for the compiled kernels."""
