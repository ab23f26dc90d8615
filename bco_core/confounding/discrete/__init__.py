"""Deconfounding with a finite set of latents."""
