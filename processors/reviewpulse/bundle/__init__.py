"""Model bundles: folders of data files under a hashed manifest."""
