"""Exercise 3: y = |x| in float16. It works for 4,000 elements. Make it work for any length."""

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles) -> None:
    pipe = ac.TPipe()
    buf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buf, tiling.tileLength * 2)
    local = buf.Get(np.float16)

    for offset, count in my_tiles(tiling):
        ac.DataCopyPad(local, x[offset], burst(count * 2), NO_PAD)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.Abs(local, local, count)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(y[offset], local, count)
        ac.PipeBarrier(ac.PIPE_ALL)


absolute = npusim.Operator(
    "absolute",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float16],
    tiling=split,
    kernel=kernel,
    golden=np.abs,
    cases=[(4000,)],
)
