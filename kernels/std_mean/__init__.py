"""The standard deviation and the mean over any axes, as torch.std_mean."""

from .aclnn import aclnnStdMeanCorrection, aclnnStdMeanCorrectionGetWorkspaceSize
from .definition import std_mean

__all__ = ["aclnnStdMeanCorrection", "aclnnStdMeanCorrectionGetWorkspaceSize", "std_mean"]
