"""Wallwatch without its window: signals in, modes and advice out."""

__version__ = "0.1.0"
