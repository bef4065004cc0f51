"""What a fit says: effects, slopes, importance, intervals and tests."""
