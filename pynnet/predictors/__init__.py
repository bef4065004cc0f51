"""Fitted functions. They need no data, and know nothing of how they were fitted."""
