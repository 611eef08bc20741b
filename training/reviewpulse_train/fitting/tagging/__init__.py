"""Fit the tagger, and calibrate the mentions read from it."""
