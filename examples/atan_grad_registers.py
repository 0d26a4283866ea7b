"""AtanGrad with registers, for ascend950: `npusim run examples/atan_grad_registers.py --soc ascend950`.

dx = dy / (1 + x * x). The tiles have the size of those of the built-in, which uses memory-based calls.
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

Reg = ac.Reg
LANES = ac.GetVecLen() // 4


@dataclass(frozen=True)
class TilingData:
    totalNum: int
    #: Elements a core.
    blockFactor: int
    #: Elements a tile.
    ubFactor: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    size = ctx.inputs["x"].size
    per_core = max(npusim.ceil_align(npusim.ceil_div(size, ctx.soc.vector_cores), 32), 32)
    per_tile = npusim.floor_align(ctx.soc.ub_size // 4 // 7, 32)
    return npusim.Tiling(npusim.ceil_div(size, per_core), TilingData(size, per_core, per_tile))


def gradient(dx: ac.ubuf, x: ac.ubuf, dy: ac.ubuf, count: int) -> None:
    """The intermediate results never go to UB."""
    value, slope = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    for i in range(ac.CeilDivision(count, LANES)):
        mask, count = Reg.UpdateMask(np.float32, count)
        Reg.LoadAlign(value, x + i * LANES)
        Reg.LoadAlign(slope, dy + i * LANES)
        Reg.Mul(value, value, value, mask)
        Reg.Adds(value, value, 1.0, mask)
        Reg.Div(slope, slope, value, mask)
        Reg.StoreAlign(dx + i * LANES, slope, mask)


def kernel(x, dy, dx, workspace, tiling):
    pipe = ac.TPipe()
    x_queue = ac.TQue(ac.TPosition.VECIN, 2)
    dy_queue = ac.TQue(ac.TPosition.VECIN, 2)
    dx_queue = ac.TQue(ac.TPosition.VECOUT, 2)
    pipe.InitBuffer(x_queue, 2, tiling.ubFactor * 4)
    pipe.InitBuffer(dy_queue, 2, tiling.ubFactor * 4)
    pipe.InitBuffer(dx_queue, 2, tiling.ubFactor * 4)
    start = ac.GetBlockIdx() * tiling.blockFactor
    end = min(start + tiling.blockFactor, tiling.totalNum)
    for offset in range(start, end, tiling.ubFactor):
        count = min(tiling.ubFactor, end - offset)
        burst = ac.DataCopyExtParams(1, count * 4, 0, 0, 0)
        for queue, source in ((x_queue, x), (dy_queue, dy)):
            local = queue.AllocTensor(np.float32)
            ac.DataCopyPad(local, source[offset], burst, ac.DataCopyPadExtParams(False, 0, 0, 0))
            queue.EnQue(local)

        tensors = dx_queue.AllocTensor(np.float32), x_queue.DeQue(), dy_queue.DeQue()
        ac.asc_vf_call(gradient, *(ac.ubuf(np.float32, tensor.GetPhyAddr()) for tensor in tensors), count)
        dx_queue.EnQue(tensors[0])
        x_queue.FreeTensor(tensors[1])
        dy_queue.FreeTensor(tensors[2])

        local = dx_queue.DeQue()
        ac.DataCopyPad(dx[offset], local, burst)
        dx_queue.FreeTensor(local)


atan_grad_registers = npusim.Operator(
    "atan_grad_registers",
    inputs=("x", "dy"),
    outputs=("dx",),
    dtypes=(np.float32,),
    socs=("ascend950",),
    tiling=tiling,
    kernel=kernel,
    golden=lambda x, dy: dy / (1 + x * x),
)
