"""The sum of a tensor. Each core adds its part straight into the output, with an atomic store.

On a device the cores finish in any order, so the last bits can change from run to run:

npusim run examples/sum_atomic.py --shape 1000000 --core-order reverse
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2
TILE = 8192
#: float32 elements in a 32 B block.
BLOCK = 8


@dataclass(frozen=True)
class SumTiling:
    totalLength: int
    coreLength: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    size = ctx.inputs["x"].size
    core_length = max(TILE, npusim.ceil_align(npusim.ceil_div(size, ctx.soc.vector_cores), BLOCK))
    return npusim.Tiling(max(1, npusim.ceil_div(size, core_length)), SumTiling(size, core_length))


def kernel(x: ac.GlobalTensor, total: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: SumTiling) -> None:
    start = ac.GetBlockIdx() * tiling.coreLength
    end = min(start + tiling.coreLength, tiling.totalLength)

    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    sumsBuf, workBuf = ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, BUFFER_NUM, TILE * 4)
    pipe.InitBuffer(outQueue, 1, 32)
    pipe.InitBuffer(sumsBuf, TILE * 4)
    pipe.InitBuffer(workBuf, TILE * 4)

    sums = sumsBuf.Get(np.float32)
    ac.Duplicate(sums, 0.0, TILE)
    for offset in range(start, end, TILE):
        count = min(TILE, end - offset)
        values = inQueue.AllocTensor(np.float32)
        ac.DataCopyPad(
            values, x[offset], ac.DataCopyExtParams(1, count * 4, 0, 0, 0), ac.DataCopyPadExtParams()
        )
        inQueue.EnQue(values)
        values = inQueue.DeQue()
        ac.Add(sums, sums, values, count)
        inQueue.FreeTensor(values)

    result = outQueue.AllocTensor(np.float32)
    ac.ReduceSum(result, sums, workBuf.Get(np.float32), TILE)
    outQueue.EnQue(result)
    result = outQueue.DeQue()
    ac.SetAtomicAdd(np.float32)
    ac.DataCopyPad(total, result, ac.DataCopyExtParams(1, 4, 0, 0, 0))
    ac.SetAtomicNone()
    outQueue.FreeTensor(result)


sum_atomic = npusim.Operator(
    "sum_atomic",
    inputs=[npusim.Input("x", range=(-2, 2))],
    outputs=[npusim.Output("total", init=0)],  # an atomic add does not clear GM
    dtypes=[np.float32],
    infer=lambda ctx: npusim.Spec((), np.float32),
    tiling=tiling,
    kernel=kernel,
    golden=np.sum,
    tolerance=npusim.Tolerance(
        rtol=1e-5, atol=2e-3
    ),  # a sum can be near zero, where relative error says little
)
