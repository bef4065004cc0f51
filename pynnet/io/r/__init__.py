"""Fits to and from R."""
