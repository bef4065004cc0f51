"""The null, linear and additive models."""
