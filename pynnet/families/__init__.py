"""Kinds of response, each with its link, loss and scores."""
