"""GELU, y = x / 2 * (1 + erf(x / sqrt 2)): a library function, with the scratch that its tiling query asks for.

npusim run examples/gelu.py
"""

import math
from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2
TILE = 4096
#: float32 elements in a 32 B block.
BLOCK = 8


@dataclass(frozen=True)
class GeluTiling:
    totalLength: int
    coreLength: int
    tmpSize: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    size = ctx.inputs["x"].size
    core_length = max(BLOCK, npusim.ceil_align(npusim.ceil_div(size, ctx.soc.vector_cores), BLOCK))
    # With `most` bytes Erf does a tile in one pass. With fewer, down to `least`, it takes several.
    most, least = ac.GetErfMaxMinTmpSize([TILE], 4, False)
    free = ctx.soc.ub_size - (2 * BUFFER_NUM + 1) * TILE * 4
    tmp_size = max(32, least, min(most, npusim.floor_align(free, 32)))
    return npusim.Tiling(npusim.ceil_div(size, core_length), GeluTiling(size, core_length, tmp_size))


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: GeluTiling) -> None:
    start = ac.GetBlockIdx() * tiling.coreLength
    end = min(start + tiling.coreLength, tiling.totalLength)

    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueue = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
    scaledBuf, tmpBuf = ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, BUFFER_NUM, TILE * 4)
    pipe.InitBuffer(outQueue, BUFFER_NUM, TILE * 4)
    pipe.InitBuffer(scaledBuf, TILE * 4)
    pipe.InitBuffer(tmpBuf, tiling.tmpSize)
    scaled = scaledBuf.Get(np.float32)

    for offset in range(start, end, TILE):
        count = min(TILE, end - offset)
        params = ac.DataCopyExtParams(1, count * 4, 0, 0, 0)

        xLocal = inQueue.AllocTensor(np.float32)
        ac.DataCopyPad(xLocal, x[offset], params, ac.DataCopyPadExtParams())
        inQueue.EnQue(xLocal)

        xLocal, yLocal = inQueue.DeQue(), outQueue.AllocTensor(np.float32)
        ac.Muls(scaled, xLocal, math.sqrt(0.5), count)
        ac.Erf(yLocal, scaled, tmpBuf.Get(np.uint8), count)
        ac.Adds(yLocal, yLocal, 1.0, count)
        ac.Muls(yLocal, yLocal, 0.5, count)
        ac.Mul(yLocal, yLocal, xLocal, count)
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[offset], yLocal, params)
        outQueue.FreeTensor(yLocal)


def golden(x: np.ndarray) -> np.ndarray:
    return x / 2 * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2))


gelu = npusim.Operator(
    "gelu",
    inputs=[npusim.Input("x", range=(-6, 6))],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=golden,
    # For negative x, 1 + erf cancels: the error stays small, but not relative to the result.
    tolerance=npusim.Tolerance(rtol=1e-5, atol=1e-5),
)
