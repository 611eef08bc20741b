"""Labelled reviews: reading, checking, sampling and splitting them. It needs no torch."""
