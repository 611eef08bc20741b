"""The training loop, and how each network and linear model is fitted with it."""
