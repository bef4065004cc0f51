"""The average of several networks."""
