"""Fits that leave Python: reports, saved files and exchange with R."""
