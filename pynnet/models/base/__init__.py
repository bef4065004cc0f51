"""The parts of a `Fit`: its record, statistics and predictions, and what analyses ask of it."""
