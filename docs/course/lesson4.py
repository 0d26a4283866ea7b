"""Lesson 4: y = exp(x) in three stages, joined by queues."""

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


class KernelExp:
    def __init__(self, x: ac.GlobalTensor, y: ac.GlobalTensor, tiling: Tiles) -> None:
        self.xGm, self.yGm, self.tiling = x, y, tiling
        self.pipe = ac.TPipe()
        self.inQueue = ac.TQue(ac.TPosition.VECIN, 1)
        self.outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
        self.pipe.InitBuffer(self.inQueue, 1, tiling.tileLength * 4)  # one buffer each
        self.pipe.InitBuffer(self.outQueue, 1, tiling.tileLength * 4)

    def Process(self) -> None:
        for offset, count in my_tiles(self.tiling):
            self.CopyIn(offset, count)
            self.Compute(count)
            self.CopyOut(offset, count)

    def CopyIn(self, offset: int, count: int) -> None:
        xLocal = self.inQueue.AllocTensor(np.float32)
        ac.DataCopyPad(xLocal, self.xGm[offset], burst(count * 4), NO_PAD)
        self.inQueue.EnQue(xLocal)

    def Compute(self, count: int) -> None:
        xLocal = self.inQueue.DeQue()
        yLocal = self.outQueue.AllocTensor(np.float32)
        ac.Exp(yLocal, xLocal, count)
        self.outQueue.EnQue(yLocal)
        self.inQueue.FreeTensor(xLocal)

    def CopyOut(self, offset: int, count: int) -> None:
        yLocal = self.outQueue.DeQue()
        ac.DataCopyPad(self.yGm[offset], yLocal, burst(count * 4))
        self.outQueue.FreeTensor(yLocal)


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles) -> None:
    KernelExp(x, y, tiling).Process()


exp = npusim.Operator(
    "exp",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=lambda ctx: split(ctx, 8192),
    kernel=kernel,
    golden=np.exp,
    cases=[(16 * 8192,)],
)
