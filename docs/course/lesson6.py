"""Lesson 6: y = x * x - 1 on float16 tensors, computed in float16 or in float32."""

from dataclasses import replace

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    return replace(
        split(ctx), template={"UPCAST": ctx.attrs["upcast"], "MODE": ac.RoundMode[ctx.attrs["mode"]]}
    )


def kernel(
    x: ac.GlobalTensor,
    y: ac.GlobalTensor,
    workspace: ac.GlobalTensor,
    tiling: Tiles,
    UPCAST: bool,
    MODE: ac.RoundMode,
) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    wideBuf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(inQueue, 2, tiling.tileLength * 2)
    pipe.InitBuffer(outQueue, 2, tiling.tileLength * 2)
    pipe.InitBuffer(wideBuf, tiling.tileLength * 4)  # only V uses it, so it needs no queue
    wide = wideBuf.Get(np.float32)

    for offset, count in my_tiles(tiling):
        xLocal = inQueue.AllocTensor(np.float16)
        ac.DataCopyPad(xLocal, x[offset], burst(count * 2), NO_PAD)
        inQueue.EnQue(xLocal)

        xLocal = inQueue.DeQue()
        yLocal = outQueue.AllocTensor(np.float16)
        if UPCAST:
            ac.Cast(wide, xLocal, ac.RoundMode.CAST_NONE, count)  # exact
            ac.Mul(wide, wide, wide, count)
            ac.Adds(wide, wide, -1.0, count)
            ac.Cast(yLocal, wide, MODE, count)  # the only rounding to float16
        else:
            ac.Mul(yLocal, xLocal, xLocal, count)
            ac.Adds(yLocal, yLocal, -1.0, count)
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[offset], yLocal, burst(count * 2))
        outQueue.FreeTensor(yLocal)


square_less_one = npusim.Operator(
    "square_less_one",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float16],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: x * x - 1,
    cases=[(20_000,)],
    attrs={
        "upcast": npusim.Attr(True, variants=(True, False)),
        "mode": npusim.Attr("CAST_RINT", variants=("CAST_RINT", "CAST_TRUNC")),
    },
)
