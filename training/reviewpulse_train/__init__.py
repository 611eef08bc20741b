"""Offline training: datasets, torch networks, fitting, export and evaluation."""
