"""Deconfounding with a continuous, Gaussian latent."""
