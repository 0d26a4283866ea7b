"""StdMeanCorrection: sqrt(sum((x - mean)^2) / (N - correction)), and the mean."""

import math
from typing import Any

import numpy as np

import npusim

from .._steps import CAVEAT, as_rows, reduce_mean, reduce_std_v2, std_about
from ..checks import FLOATS, as_int64, check_rank, reduced_axes, reduced_length, reduced_shape
from ..reduce_std_with_mean.definition import TOLERANCE


def infer(ctx: npusim.TilingContext) -> list[npusim.Spec]:
    x = ctx.inputs["self"]
    axes = reduced_axes(ctx.attrs["dim"], x.ndim)
    check_rank("self", x)
    as_int64("correction", ctx.attrs["correction"])
    return [npusim.Spec(reduced_shape(x.shape, axes, ctx.attrs["keepdim"]), x.dtype)] * 2


def steps(ctx: npusim.ChainContext, x: Any) -> tuple[Any, Any]:
    result = ctx.outputs["std"]
    if x.size == 0:
        return ctx.fill(result, math.nan), ctx.fill(result, math.nan)
    axes, correction = reduced_axes(ctx.attrs["dim"], x.ndim), int(ctx.attrs["correction"])
    length = reduced_length(x.shape, axes)
    rows = as_rows(ctx, ctx.contiguous(x), axes)
    if ctx.soc.statistics_path == "reduce_var":
        std, mean = ctx.call(reduce_std_v2, rows, axes=len(axes), correction=correction)
    else:
        # The mean comes back in the input's dtype, so 16-bit deviations are taken from a rounded mean.
        mean = ctx.call(reduce_mean, rows, axes=len(axes))
        if length <= correction:
            std = ctx.fill(result, math.nan if length == 1 else math.inf)
        else:
            std = std_about(ctx, rows, mean, correction=correction)
    return ctx.reshape(std, result.shape), ctx.reshape(mean, result.shape)


def golden(x: np.ndarray, dim: Any, correction: int, keepdim: bool) -> tuple[Any, Any]:
    axes = reduced_axes(dim, x.ndim)
    length, shape = reduced_length(x.shape, axes), reduced_shape(x.shape, axes, keepdim)
    if x.size == 0:
        return np.full(shape, np.nan), np.full(shape, np.nan)
    mean = x.mean(axes, keepdims=True)
    variance = np.square(x - mean).sum(axes) / np.float64(max(length - int(correction), 0))
    return np.sqrt(variance).reshape(shape), mean.reshape(shape)


std_mean = npusim.Chain(
    "std_mean",
    inputs=("self",),
    outputs=("std", "mean"),
    dtypes=FLOATS,
    attrs={"dim": None, "correction": 1, "keepdim": False},
    infer=infer,
    steps=steps,
    golden=golden,
    tolerance=TOLERANCE,
    caveat=CAVEAT,
    cases=[
        (4, 100),
        ((5, 70), {"dim": -1}),
        ((3, 4, 20), {"dim": (0, 2), "keepdim": True, "correction": 0}),
        ((2, 12000), {"dim": 1}),
    ],
)
