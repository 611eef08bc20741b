"""Scoring a bundle, and comparing two. It needs no torch."""
