"""The vendor's sample program for aclnnBatchNormStats, in Python: `python aclnn_batch_norm_stats.py [CHIP]`."""

import sys

import numpy as np
from aclnn_helpers import check, device, from_device, launch, to_device

from npusim.kernels.batch_norm_stats import aclnnBatchNormStats, aclnnBatchNormStatsGetWorkspaceSize

with device(sys.argv[1] if len(sys.argv) > 1 else "ascend910b") as stream:
    x, _ = to_device(np.array([[1, 2, 3], [4, 5, 6]], np.float32))
    mean, mean_ptr = to_device(np.zeros(3, np.float32))
    invstd, invstd_ptr = to_device(np.zeros(3, np.float32))
    size, executor, ret = aclnnBatchNormStatsGetWorkspaceSize(x, 1e-5, mean, invstd)
    check(ret)
    launch(aclnnBatchNormStats, size, executor, stream)
    for name, ptr in (("mean", mean_ptr), ("invstd", invstd_ptr)):
        for i, value in enumerate(from_device(ptr, 3)):
            print(f"{name}[{i}] = {value:.6f}")
