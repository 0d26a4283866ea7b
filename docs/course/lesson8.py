"""Lesson 8: y = exp(x) with flags in place of queues. `--attr fixed=false` brings back its race."""

from dataclasses import replace

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    return replace(split(ctx, 8192), template={"FIXED": ctx.attrs["fixed"]})


def order(event: ac.HardEvent) -> None:
    """For the event A_B: what pipe B is given from here on waits for all that pipe A was given so far."""
    ac.SetFlag(event, ac.EVENT_ID0)
    ac.WaitFlag(event, ac.EVENT_ID0)


def kernel(
    x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles, FIXED: bool
) -> None:
    pipe = ac.TPipe()
    xBuf, yBuf = ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(xBuf, tiling.tileLength * 4)
    pipe.InitBuffer(yBuf, tiling.tileLength * 4)
    xLocal, yLocal = xBuf.Get(np.float32), yBuf.Get(np.float32)

    for offset, count in my_tiles(tiling):
        ac.DataCopyPad(xLocal, x[offset], burst(count * 4), NO_PAD)
        order(ac.HardEvent.MTE2_V)  # x has arrived
        order(ac.HardEvent.MTE3_V)  # the y before this one has left
        ac.Exp(yLocal, xLocal, count)
        order(ac.HardEvent.V_MTE3)  # y is ready
        if FIXED:
            order(ac.HardEvent.V_MTE2)  # x has been read
        else:
            ac.PipeBarrier(ac.PIPE_MTE2)  # one load at a time. Is that enough?
        ac.DataCopyPad(y[offset], yLocal, burst(count * 4))


exp = npusim.Operator(
    "exp",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=np.exp,
    cases=[(12 * 8192,)],
    attrs={"fixed": npusim.Attr(True, variants=(True, False))},
)
