"""y = tan(x), as sin(x) / cos(x)."""

from .definition import tan

__all__ = ["tan"]
