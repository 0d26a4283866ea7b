"""Exercise 1: y = x + 1 on one core. It works for 8 elements. Make it work for more."""

import numpy as np
from lesson1 import CopyTiling, tiling

import npusim
from npusim import ascendc as ac


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: CopyTiling) -> None:
    pipe = ac.TPipe()
    buf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buf, tiling.length)
    local = buf.Get(np.float32)

    ac.DataCopy(local, x, tiling.length)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.Adds(local, local, 1.0, tiling.length)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(y, local, tiling.length)


add_one = npusim.Operator(
    "add_one",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: x + 1,
    cases=[(8,)],
)
