"""The mean and the inverse standard deviation of each channel."""

from .aclnn import aclnnBatchNormStats, aclnnBatchNormStatsGetWorkspaceSize
from .definition import batch_norm_stats

__all__ = ["aclnnBatchNormStats", "aclnnBatchNormStatsGetWorkspaceSize", "batch_norm_stats"]
