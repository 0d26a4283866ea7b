"""Lesson 7: the sum of each row of a matrix. Cores take rows in turn."""

from dataclasses import dataclass

import numpy as np
from tiles import NO_PAD, burst

import npusim
from npusim import ascendc as ac

TILE = 1024


@dataclass(frozen=True)
class Rows:
    rows: int
    cols: int


def infer(ctx: npusim.TilingContext) -> npusim.Spec:
    x = ctx.inputs["x"]
    if len(x.shape) != 2 or x.size == 0:
        raise npusim.InputError("x must be a matrix, and not empty")
    return npusim.Spec(x.shape[:1], x.dtype)


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    rows, cols = ctx.inputs["x"].shape
    return npusim.Tiling(min(rows, ctx.soc.vector_cores), Rows(rows, cols))


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Rows) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    sumsBuf, workBuf = ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, 2, TILE * 4)
    pipe.InitBuffer(outQueue, 2, 32)
    pipe.InitBuffer(sumsBuf, TILE * 4)
    pipe.InitBuffer(workBuf, TILE * 4)
    sums, work = sumsBuf.Get(np.float32), workBuf.Get(np.float32)

    for row in range(ac.GetBlockIdx(), tiling.rows, ac.GetBlockNum()):
        ac.Duplicate(sums, 0.0, TILE)
        for col in range(0, tiling.cols, TILE):
            count = min(TILE, tiling.cols - col)
            xLocal = inQueue.AllocTensor(np.float32)
            ac.DataCopyPad(xLocal, x[row * tiling.cols + col], burst(count * 4), NO_PAD)
            inQueue.EnQue(xLocal)

            xLocal = inQueue.DeQue()
            ac.Add(sums, sums, xLocal, count)
            inQueue.FreeTensor(xLocal)

        yLocal = outQueue.AllocTensor(np.float32)
        ac.ReduceSum(yLocal, sums, work, TILE)
        outQueue.EnQue(yLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[row], yLocal, burst(4))
        outQueue.FreeTensor(yLocal)


row_sum = npusim.Operator(
    "row_sum",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: x.sum(axis=1),
    cases=[(4, 2500)],
    infer=infer,
    tolerance=npusim.Tolerance(rtol=1e-5, atol=1e-3),
)
