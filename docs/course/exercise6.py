"""Exercise 6: y = sqrt(x * x + 1) on float16 tensors, for x up to 1000. Make it right for all of them."""

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def Compute(yLocal: ac.LocalTensor, xLocal: ac.LocalTensor, wide: ac.LocalTensor, count: int) -> None:
    """xLocal and yLocal are float16. wide is float32, and yours to use."""
    ac.Mul(yLocal, xLocal, xLocal, count)
    ac.Adds(yLocal, yLocal, 1.0, count)
    ac.Sqrt(yLocal, yLocal, count)


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    wideBuf = ac.TBuf(ac.TPosition.VECCALC)
    for queue in (inQueue, outQueue):
        pipe.InitBuffer(queue, 2, tiling.tileLength * 2)
    pipe.InitBuffer(wideBuf, tiling.tileLength * 4)

    for offset, count in my_tiles(tiling):
        xLocal = inQueue.AllocTensor(np.float16)
        ac.DataCopyPad(xLocal, x[offset], burst(count * 2), NO_PAD)
        inQueue.EnQue(xLocal)

        xLocal = inQueue.DeQue()
        yLocal = outQueue.AllocTensor(np.float16)
        Compute(yLocal, xLocal, wideBuf.Get(np.float32), count)
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[offset], yLocal, burst(count * 2))
        outQueue.FreeTensor(yLocal)


hypot = npusim.Operator(
    "hypot",
    inputs=[npusim.Input("x", range=(-1000, 1000))],
    outputs=["y"],
    dtypes=[np.float16],
    tiling=split,
    kernel=kernel,
    golden=lambda x: np.sqrt(x * x + 1),
    cases=[(4000,)],
)
