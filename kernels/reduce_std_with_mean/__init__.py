"""The standard deviation over the last axes, about a given mean."""

from .definition import reduce_std_with_mean

__all__ = ["reduce_std_with_mean"]
