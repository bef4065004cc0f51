"""Degrees of freedom, covariances and standard errors, on arrays."""
