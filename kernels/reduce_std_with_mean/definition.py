"""The ReduceStdWithMean operator. The vendor ships it for ascend910b only; the same kernel runs on ascend950 here."""

from typing import Any

import numpy as np

import npusim

from ..checks import FLOATS, reduced_axes, reduced_length
from .kernel import kernel
from .tiling import infer, tiling

#: A relative standard suits no result near zero. These allow about two roundings of the output type.
TOLERANCE = {
    np.float32: npusim.Tolerance(rtol=1e-4, atol=1e-5),
    np.float16: npusim.Tolerance(rtol=1e-3, atol=1e-3),
    "bfloat16": npusim.Tolerance(rtol=2**-7, atol=2**-7),
}


def golden(
    x: np.ndarray, mean: np.ndarray, dim: Any, keepdim: bool, correction: int, eps: float, invert: bool
) -> Any:
    axes = reduced_axes(dim, x.ndim)
    squares = np.sum(np.square(x - mean), axis=axes, keepdims=bool(keepdim))
    divisor = reduced_length(x.shape, axes) - correction
    variance = squares / divisor if divisor > 0 else np.zeros_like(squares)
    if not invert:
        return np.sqrt(variance)
    root = np.sqrt(variance + np.float32(eps))
    return np.where(root > 0, 1 / root, 0)


reduce_std_with_mean = npusim.Operator(
    "reduce_std_with_mean",
    inputs=("self", "mean"),
    outputs=("out",),
    dtypes=FLOATS,
    attrs={"dim": -1, "keepdim": False, "correction": 0, "eps": 0.0, "invert": False},
    infer=infer,
    tiling=tiling,
    kernel=kernel,
    golden=golden,
    tolerance=TOLERANCE,
    cases=[
        (4, 100),
        ((2, 3, 40), {"dim": (1, 2), "keepdim": True, "correction": 1}),
        ((5, 64), {"invert": True, "eps": 1e-5}),
    ],
)
