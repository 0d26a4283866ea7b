"""A user's operator, y = factor * x, whose attribute `bug` makes it go wrong in one way or another."""

import os
from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac


@dataclass
class Data:
    count: int
    factor: float
    bug: str


def tiling(ctx):
    if ctx.inputs["x"].size > 1000:
        raise npusim.InputError("scale takes at most 1000 elements")
    return npusim.Tiling(1, Data(ctx.inputs["x"].size, ctx.attrs["factor"], ctx.attrs["bug"]))


def kernel(x, y, workspace, data):
    if data.bug == "raises":
        raise ValueError("a \x07 <bell> [bold]")
    if data.bug == "interrupt":
        raise KeyboardInterrupt
    if data.bug == "crashes":
        os._exit(1)
    print("the kernel runs")
    pipe, queue_in, queue_out = ac.TPipe(), ac.TQue(ac.TPosition.VECIN, 1), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.InitBuffer(queue_in, 1, 32 if data.bug == "small" else 4000)
    pipe.InitBuffer(queue_out, 1, 4000)
    burst = ac.DataCopyExtParams(1, data.count * x.dtype.itemsize, 0, 0, 0)
    local = queue_in.AllocTensor(x.dtype)
    ac.DataCopyPad(local, x, burst, (False, 0, 0, 0))
    queue_in.EnQue(local)
    local, result = queue_in.DeQue(), queue_out.AllocTensor(x.dtype)
    ac.Muls(result, local, data.factor + (data.bug == "wrong"), data.count)
    queue_out.EnQue(result)
    if data.bug != "holds":
        queue_in.FreeTensor(local)
    result = queue_out.DeQue()
    ac.DataCopyPad(y, result, burst)
    queue_out.FreeTensor(result)


scale = npusim.Operator(
    "scale",
    inputs=("x",),
    outputs=("y",),
    dtypes=(np.float16, np.float32),
    attrs={"factor": 2.0, "bug": ""},
    tiling=tiling,
    kernel=kernel,
    golden=lambda x, factor: factor * x,
)
