"""The compiled forward and backward pass."""
