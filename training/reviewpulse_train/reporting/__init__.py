"""The model card and the report that a trained bundle carries."""
