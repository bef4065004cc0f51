"""A fit on one HTML page."""
