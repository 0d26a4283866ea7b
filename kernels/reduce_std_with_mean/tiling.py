"""How ReduceStdWithMean is split: rows over cores, and each row into tiles."""

from dataclasses import dataclass

import numpy as np

import npusim

from ..checks import as_float32, as_int64, like_the_inputs, reduced_axes, reduced_length, reduced_shape

#: Upstream aligns rows and elements alike to 32.
ALIGNMENT = 32
#: The scratch area at the top of UB, and one float32 result.
RESERVED_UB = 8192 + 4
KEYS = {"float16": 0, "float32": 1, "bfloat16": 2}
#: The bytes of UB that one element of a tile takes, by element size.
UB_PER_ELEMENT = {4: 24, 2: 20}


@dataclass(frozen=True)
class ReduceStdWithMeanTilingData:
    #: Rows.
    totalNonReduce: int
    #: Elements a row.
    reduceLength: int
    #: Rows a core.
    blockFactor: int
    #: Elements a tile.
    ubLength: int
    correction: int
    eps: np.float32
    invert: bool


def infer(ctx: npusim.TilingContext) -> npusim.Spec:
    x = like_the_inputs(ctx)
    axes = reduced_axes(ctx.attrs["dim"], x.ndim)
    if axes != tuple(range(x.ndim - len(axes), x.ndim)):
        raise npusim.InputError(
            f"dim {list(axes)} must be the last axes of rank {x.ndim}; std_mean reduces over any"
        )
    if reduced_length(x.shape, axes) == 0:
        raise npusim.InputError(f"shape {list(x.shape)} has no element to reduce over dim {list(axes)}")
    return npusim.Spec(reduced_shape(x.shape, axes, ctx.attrs["keepdim"]), x.dtype)


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    x = ctx.inputs["self"]
    length = reduced_length(x.shape, reduced_axes(ctx.attrs["dim"], x.ndim))
    rows = x.size // length
    per_core = npusim.ceil_align(npusim.ceil_div(rows, ctx.soc.vector_cores), ALIGNMENT)
    per_tile = npusim.floor_align(
        (ctx.soc.ub_size - RESERVED_UB) // UB_PER_ELEMENT[x.dtype.itemsize], ALIGNMENT
    )
    return npusim.Tiling(
        block_dim=npusim.ceil_div(rows, per_core) if rows else 1,
        key=KEYS[x.dtype.name],
        data=ReduceStdWithMeanTilingData(
            totalNonReduce=rows,
            reduceLength=length,
            blockFactor=per_core,
            ubLength=min(max(per_tile, 1), length),
            correction=as_int64("correction", ctx.attrs["correction"]),
            eps=as_float32("eps", ctx.attrs["eps"]),
            invert=bool(ctx.attrs["invert"]),
        ),
    )
