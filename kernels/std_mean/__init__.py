"""The standard deviation and the mean over any axes, as torch.std_mean."""

from .definition import std_mean

__all__ = ["std_mean"]
