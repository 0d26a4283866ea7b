"""Exercise 7: the maximum of each row. It passes on long random rows. Make it right for every row."""

import numpy as np
from lesson7 import TILE, Rows, infer, tiling
from tiles import NO_PAD, burst

import npusim
from npusim import ascendc as ac


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Rows) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    bestBuf, workBuf = ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, 2, TILE * 4)
    pipe.InitBuffer(outQueue, 2, 32)
    pipe.InitBuffer(bestBuf, TILE * 4)
    pipe.InitBuffer(workBuf, TILE * 4)
    best, work = bestBuf.Get(np.float32), workBuf.Get(np.float32)

    for row in range(ac.GetBlockIdx(), tiling.rows, ac.GetBlockNum()):
        ac.Duplicate(best, 0.0, TILE)
        for col in range(0, tiling.cols, TILE):
            count = min(TILE, tiling.cols - col)
            xLocal = inQueue.AllocTensor(np.float32)
            ac.DataCopyPad(xLocal, x[row * tiling.cols + col], burst(count * 4), NO_PAD)
            inQueue.EnQue(xLocal)

            xLocal = inQueue.DeQue()
            ac.Max(best, best, xLocal, count)
            inQueue.FreeTensor(xLocal)

        yLocal = outQueue.AllocTensor(np.float32)
        ac.ReduceMax(yLocal, best, work, TILE)
        outQueue.EnQue(yLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[row], yLocal, burst(4))
        outQueue.FreeTensor(yLocal)


row_max = npusim.Operator(
    "row_max",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: x.max(axis=1),
    cases=[(4, 2500)],
    infer=infer,
)
