"""Exercise 8: y = max(x, 0), with a TBuf for the result. Find its two races, and fix them."""

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    yBuf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(inQueue, 2, tiling.tileLength * 4)
    pipe.InitBuffer(yBuf, tiling.tileLength * 4)
    yLocal = yBuf.Get(np.float32)

    for offset, count in my_tiles(tiling):
        xLocal = inQueue.AllocTensor(np.float32)
        ac.DataCopyPad(xLocal, x[offset], burst(count * 4), NO_PAD)
        inQueue.EnQue(xLocal)

        xLocal = inQueue.DeQue()
        ac.Maxs(yLocal, xLocal, 0.0, count)
        inQueue.FreeTensor(xLocal)

        ac.DataCopyPad(y[offset], yLocal, burst(count * 4))


relu = npusim.Operator(
    "relu",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=split,
    kernel=kernel,
    golden=lambda x: np.maximum(x, 0),
    cases=[(4000,)],
)
