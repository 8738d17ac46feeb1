"""A conditional diffusion model of p(x0 | y). It knows nothing of milling.

`settings`, `header` and `calibration` do not import torch, so that the window can list models at once.
"""
