"""Exercise 4: z = x * y with queues. It works while each core has one tile. Make it work for more."""

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def kernel(
    x: ac.GlobalTensor, y: ac.GlobalTensor, z: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles
) -> None:
    pipe = ac.TPipe()
    inQueueX = ac.TQue(ac.TPosition.VECIN, 1)
    inQueueY = ac.TQue(ac.TPosition.VECIN, 1)
    outQueueZ = ac.TQue(ac.TPosition.VECOUT, 1)
    for queue in (inQueueX, inQueueY, outQueueZ):
        pipe.InitBuffer(queue, 1, tiling.tileLength * 4)

    for offset, count in my_tiles(tiling):
        xLocal = inQueueX.AllocTensor(np.float32)
        yLocal = inQueueY.AllocTensor(np.float32)
        ac.DataCopyPad(xLocal, x[offset], burst(count * 4), NO_PAD)
        ac.DataCopyPad(yLocal, y[offset], burst(count * 4), NO_PAD)
        inQueueX.EnQue(xLocal)
        inQueueY.EnQue(yLocal)

        xLocal = inQueueX.DeQue()
        yLocal = inQueueY.DeQue()
        zLocal = outQueueZ.AllocTensor(np.float32)
        ac.Mul(zLocal, xLocal, yLocal, count)
        outQueueZ.EnQue(zLocal)
        inQueueX.FreeTensor(xLocal)

        zLocal = outQueueZ.DeQue()
        ac.DataCopyPad(z[offset], zLocal, burst(count * 4))
        outQueueZ.FreeTensor(zLocal)


multiply = npusim.Operator(
    "multiply",
    inputs=["x", "y"],
    outputs=["z"],
    dtypes=[np.float32],
    tiling=split,
    kernel=kernel,
    golden=lambda x, y: x * y,
    cases=[(4000,)],
)
