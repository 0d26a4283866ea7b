"""The gradient of atan: dx = dy / (1 + x * x)."""

from .aclnn import aclnnAtanGrad, aclnnAtanGradGetWorkspaceSize
from .definition import atan_grad

__all__ = ["aclnnAtanGrad", "aclnnAtanGradGetWorkspaceSize", "atan_grad"]
