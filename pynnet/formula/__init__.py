"""R's formula language: its syntax, terms and functions."""
