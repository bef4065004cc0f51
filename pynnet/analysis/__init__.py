"""Functions over fits: effects, intervals, tests, validation and comparison."""
