"""The gradient of atan: dx = dy / (1 + x * x)."""

from .definition import atan_grad

__all__ = ["atan_grad"]
