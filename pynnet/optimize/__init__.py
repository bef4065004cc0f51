"""Searches for the weights that minimise a criterion, on arrays."""
