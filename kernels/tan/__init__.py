"""y = tan(x), as sin(x) / cos(x)."""

from .aclnn import aclnnTan, aclnnTanGetWorkspaceSize
from .definition import tan

__all__ = ["aclnnTan", "aclnnTanGetWorkspaceSize", "tan"]
