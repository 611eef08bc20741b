"""Keyed state that survives a restart: typed tables over a store of bytes."""
