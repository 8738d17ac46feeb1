"""Conditional diffusion models. Nothing here knows of milling."""
