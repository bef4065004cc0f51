"""How well a fit predicts: scores, validation, tuning and comparison."""
