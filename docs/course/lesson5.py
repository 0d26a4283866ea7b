"""Lesson 5: y = 1 / (1 + exp(-x)), with one buffer in each queue or two."""

from dataclasses import replace

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    return replace(split(ctx, 8192), template={"BUFFER_NUM": ctx.attrs["buffers"]})


def kernel(
    x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles, BUFFER_NUM: int
) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.InitBuffer(inQueue, BUFFER_NUM, tiling.tileLength * 4)
    pipe.InitBuffer(outQueue, BUFFER_NUM, tiling.tileLength * 4)

    for offset, count in my_tiles(tiling):
        xLocal = inQueue.AllocTensor(np.float32)
        ac.DataCopyPad(xLocal, x[offset], burst(count * 4), NO_PAD)
        inQueue.EnQue(xLocal)

        xLocal = inQueue.DeQue()
        yLocal = outQueue.AllocTensor(np.float32)
        ac.Muls(xLocal, xLocal, -1.0, count)
        ac.Exp(xLocal, xLocal, count)
        ac.Adds(xLocal, xLocal, 1.0, count)
        ac.Duplicate(yLocal, 1.0, count)
        ac.Div(yLocal, yLocal, xLocal, count)
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[offset], yLocal, burst(count * 4))
        outQueue.FreeTensor(yLocal)


sigmoid = npusim.Operator(
    "sigmoid",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: 1 / (1 + np.exp(-x)),
    cases=[(32 * 8192,)],
    attrs={"buffers": npusim.Attr(2, choices=(1, 2))},
)
