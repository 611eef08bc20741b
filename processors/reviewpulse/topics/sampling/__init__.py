"""The Gibbs samplers: SWS-LDA, plain LDA and the baselines."""
