"""The rows that a model is fitted to, and how they count."""
