"""Lesson 1: one core copies x to y, by way of its UB."""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac


@dataclass(frozen=True)
class CopyTiling:
    length: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    length = ctx.inputs["x"].size
    if length % 8 or not 0 < length * 4 <= ctx.soc.ub_size:
        raise npusim.InputError("x must be whole 32 B blocks, and fit in UB")
    return npusim.Tiling(block_dim=1, data=CopyTiling(length))


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: CopyTiling) -> None:
    pipe = ac.TPipe()
    buf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buf, tiling.length * 4)  # in bytes
    local = buf.Get(np.float32)

    ac.DataCopy(local, x, tiling.length)  # GM to UB, in elements
    ac.PipeBarrier(ac.PIPE_ALL)  # wait until it has arrived
    ac.DataCopy(y, local, tiling.length)  # UB to GM


copy = npusim.Operator(
    "copy",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: x,
    cases=[(8192,)],
)
