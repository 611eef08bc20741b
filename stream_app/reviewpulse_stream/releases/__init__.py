"""Publishing model bundles, and switching running workers between them."""
