"""aclnnStdMeanCorrection(self, dim, correction, keepdim, stdOut, meanOut), with the vendor's checks in its order."""

import numpy as np

from npusim import acl

from .._steps import cast
from ..checks import FLOATS, check_rank, reduced_axes
from .definition import std_mean


def check(arguments: acl.Arguments) -> None:
    x, dim = arguments["self"], arguments["dim"]
    arguments.check_input_dtypes()
    for name in ("std", "mean"):
        arguments.check_dtype(name, *FLOATS)
    if arguments.soc.statistics_path == "two_kernels":  # the other path ends with a Cast
        for name in ("std", "mean"):
            arguments.check_dtype(name, x.dtype)
    reduced_axes(dim, x.ndim)
    for name in ("self", "std", "mean"):
        check_rank(name, arguments[name])
    if dim is not None and np.size(dim):
        arguments.check_output_shapes()


aclnnStdMeanCorrectionGetWorkspaceSize, aclnnStdMeanCorrection = acl.aclnn_pair(
    std_mean, "aclnnStdMeanCorrection", check=check, convert=cast
)
