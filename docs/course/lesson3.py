"""Lesson 3: y = 2x for any length. The tiling is in tiles.py."""

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles) -> None:
    pipe = ac.TPipe()
    buf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buf, tiling.tileLength * 4)
    local = buf.Get(np.float32)

    for offset, count in my_tiles(tiling):
        ac.DataCopyPad(local, x[offset], burst(count * 4), NO_PAD)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.Muls(local, local, 2.0, count)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopyPad(y[offset], local, burst(count * 4))
        ac.PipeBarrier(ac.PIPE_ALL)


double = npusim.Operator(
    "double",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=split,
    kernel=kernel,
    golden=lambda x: 2 * x,
    cases=[(10_669,)],
)
