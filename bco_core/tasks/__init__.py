"""Simulated plants, Gymnasium adapters, and the batched rollout loop that runs them."""
