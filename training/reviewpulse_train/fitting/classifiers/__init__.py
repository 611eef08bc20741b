"""Fit the whole-review models: sentiment with stars, and category."""
