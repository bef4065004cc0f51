"""The fitting functions, and the fits that they return."""
