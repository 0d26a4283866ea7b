"""The mean and the inverse standard deviation of each channel."""

from .definition import batch_norm_stats

__all__ = ["batch_norm_stats"]
