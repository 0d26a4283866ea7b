"""z = condition ? x : y. Compare packs the condition into one bit an element, and Select picks by those bits.

npusim run examples/where.py
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2
TILE = 4096
#: Compare works on whole repeats of 256 B: this many float16 elements.
REPEAT = 128


@dataclass(frozen=True)
class WhereTiling:
    totalLength: int
    coreLength: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    size = ctx.inputs["x"].size
    core_length = max(REPEAT, npusim.ceil_align(npusim.ceil_div(size, ctx.soc.vector_cores), REPEAT))
    return npusim.Tiling(npusim.ceil_div(size, core_length), WhereTiling(size, core_length))


def kernel(
    condition: ac.GlobalTensor,
    x: ac.GlobalTensor,
    y: ac.GlobalTensor,
    z: ac.GlobalTensor,
    workspace: ac.GlobalTensor,
    tiling: WhereTiling,
) -> None:
    T = x.dtype
    start = ac.GetBlockIdx() * tiling.coreLength
    end = min(start + tiling.coreLength, tiling.totalLength)
    conditionBytes = ac.GlobalTensor(np.uint8).SetGlobalBuffer(condition)

    pipe = ac.TPipe()
    inQueueC = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    inQueueX = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    inQueueY = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueueZ = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
    halfBuf, zeroBuf, maskBuf = ac.TBuf(), ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueueC, BUFFER_NUM, TILE)
    for queue in (inQueueX, inQueueY, outQueueZ):
        pipe.InitBuffer(queue, BUFFER_NUM, TILE * T.itemsize)
    pipe.InitBuffer(halfBuf, TILE * 2)
    pipe.InitBuffer(zeroBuf, TILE * 2)
    pipe.InitBuffer(maskBuf, TILE // 8)
    half, zero, mask = halfBuf.Get(np.float16), zeroBuf.Get(np.float16), maskBuf.Get(np.uint8)
    ac.Duplicate(zero, 0.0, TILE)

    for offset in range(start, end, TILE):
        count = min(TILE, end - offset)

        for queue, source in ((inQueueC, conditionBytes), (inQueueX, x), (inQueueY, y)):
            values = queue.AllocTensor(source.dtype)
            params = ac.DataCopyExtParams(1, count * source.dtype.itemsize, 0, 0, 0)
            ac.DataCopyPad(values, source[offset], params, ac.DataCopyPadExtParams())
            queue.EnQue(values)

        cLocal, xLocal, yLocal = inQueueC.DeQue(), inQueueX.DeQue(), inQueueY.DeQue()
        zLocal = outQueueZ.AllocTensor(T)
        ac.Cast(half, cLocal, ac.RoundMode.CAST_NONE, count)
        # The lanes past `count` compare undefined bytes. That is harmless: Select never reads their bits.
        ac.Compare(mask, half, zero, ac.CMPMODE.NE, npusim.ceil_align(count, REPEAT))
        ac.Select(zLocal, mask, xLocal, yLocal, ac.SELMODE.VSEL_TENSOR_TENSOR_MODE, count)
        outQueueZ.EnQue(zLocal)
        inQueueC.FreeTensor(cLocal)
        inQueueX.FreeTensor(xLocal)
        inQueueY.FreeTensor(yLocal)

        zLocal = outQueueZ.DeQue()
        ac.DataCopyPad(z[offset], zLocal, ac.DataCopyExtParams(1, count * T.itemsize, 0, 0, 0))
        outQueueZ.FreeTensor(zLocal)


where = npusim.Operator(
    "where",
    inputs=("condition", "x", "y"),
    outputs=("z",),
    dtypes=[{"condition": np.bool_, "x": T, "y": T, "z": T} for T in (np.float32, np.float16)],
    tiling=tiling,
    kernel=kernel,
    golden=np.where,
)
