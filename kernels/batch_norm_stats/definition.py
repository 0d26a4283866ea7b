"""BatchNormStats: over every axis but 1, the mean and 1 / sqrt(biased variance + eps)."""

import math
from typing import Any

import numpy as np

import npusim

from .._steps import CAVEAT, add, as_rows, cast, power, reduce_mean, reduce_var, std_about
from ..checks import FLOATS, as_float32, check_rank
from ..reduce_std_with_mean.definition import TOLERANCE


def check_input_rank(x: Any) -> None:
    check_rank("input", x)
    if x.ndim < 2:
        raise npusim.InputError(
            f"'input' has rank {x.ndim}, but it needs at least 2: the channels are axis 1"
        )


def infer(ctx: npusim.TilingContext) -> list[npusim.Spec]:
    x = ctx.inputs["input"]
    check_input_rank(x)
    if x.shape[1] == 0:
        raise npusim.InputError(f"'input' has shape {list(x.shape)}, with no channel on axis 1")
    as_float32("eps", ctx.attrs["eps"])
    return [npusim.Spec(x.shape[1], np.float32)] * 2


def steps(ctx: npusim.ChainContext, x: Any) -> tuple[Any, Any]:
    if x.size == 0:
        return ctx.fill(ctx.outputs["mean"], 0), ctx.fill(ctx.outputs["invstd"], math.nan)
    x, eps = ctx.contiguous(x), ctx.attrs["eps"]
    if x.dtype != np.float32:
        x = ctx.call(cast, x, to="float32")
    rows = as_rows(ctx, x, (0, *range(2, x.ndim)))
    if ctx.soc.statistics_path == "reduce_var":
        variance, mean = ctx.call(reduce_var, rows, axes=x.ndim - 1)
        return mean, ctx.call(power, ctx.call(add, variance, addend=eps), exponent=-0.5)
    mean = ctx.call(reduce_mean, rows, axes=x.ndim - 1)
    return mean, std_about(ctx, rows, mean, invert=True, eps=eps)


def golden(x: np.ndarray, eps: float) -> tuple[Any, Any]:
    if x.size == 0:
        return np.zeros(x.shape[1]), np.full(x.shape[1], np.nan)
    axes = (0, *range(2, x.ndim))
    return x.mean(axes), 1 / np.sqrt(x.var(axes) + np.float32(eps))


batch_norm_stats = npusim.Chain(
    "batch_norm_stats",
    inputs=("input",),
    outputs=("mean", "invstd"),
    dtypes={"ascend910b": (np.float32, np.float16), "ascend950": FLOATS},
    attrs={"eps": 1e-5},
    infer=infer,
    steps=steps,
    golden=golden,
    tolerance=TOLERANCE,
    caveat=CAVEAT,
    cases=[(2, 3), (4, 3, 5, 7), ((3, 33, 20), {"eps": 1e-3}), (2, 2, 6000)],
)
