"""aclnnBatchNormStats(input, eps, mean, invstd), with the vendor's checks in the vendor's order."""

import numpy as np

import npusim
from npusim import acl

from .definition import batch_norm_stats, check_input_rank


def check(arguments: acl.Arguments) -> None:
    arguments.check_input_dtypes()
    for name in ("mean", "invstd"):
        arguments.check_dtype(name, np.float32)
    arguments.check_formats()
    check_input_rank(arguments["input"])
    for name in ("mean", "invstd"):
        if arguments[name].ndim != 1:
            raise npusim.InputError(f"'{name}' has rank {arguments[name].ndim}, but it must have rank 1")
    arguments.check_output_shapes()


aclnnBatchNormStatsGetWorkspaceSize, aclnnBatchNormStats = acl.aclnn_pair(batch_norm_stats, check=check)
