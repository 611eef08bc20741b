"""SWS-LDA: the sampler, the models that it fills, their online learner and the fold-in index."""
