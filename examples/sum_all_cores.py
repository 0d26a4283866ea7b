"""The sum of a tensor. Each core leaves its part in the workspace; after SyncAll, core 0 adds the parts.

npusim run examples/sum_all_cores.py --shape 1000000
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
    cores = max(1, npusim.ceil_div(size, core_length))  # an empty tensor still has a sum to write
    return npusim.Tiling(cores, SumTiling(size, core_length), workspace_size=cores * 4)


def kernel(x: ac.GlobalTensor, total: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: SumTiling) -> None:
    core, cores = ac.GetBlockIdx(), ac.GetBlockNum()
    start = core * tiling.coreLength
    end = min(start + tiling.coreLength, tiling.totalLength)
    parts = ac.GlobalTensor(np.float32).SetGlobalBuffer(workspace, cores)

    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    sumsBuf, workBuf = ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, BUFFER_NUM, TILE * 4)
    pipe.InitBuffer(outQueue, 1, 32)
    pipe.InitBuffer(sumsBuf, TILE * 4)
    pipe.InitBuffer(workBuf, TILE * 4)

    def load(source: ac.GlobalTensor, count: int) -> ac.LocalTensor:
        values = inQueue.AllocTensor(np.float32)
        ac.DataCopyPad(values, source, ac.DataCopyExtParams(1, count * 4, 0, 0, 0), ac.DataCopyPadExtParams())
        inQueue.EnQue(values)
        return inQueue.DeQue()

    def store_sum(target: ac.GlobalTensor, values: ac.LocalTensor, count: int) -> None:
        result = outQueue.AllocTensor(np.float32)
        ac.ReduceSum(result, values, workBuf.Get(np.float32), count)
        outQueue.EnQue(result)
        result = outQueue.DeQue()
        ac.DataCopyPad(target, result, ac.DataCopyExtParams(1, 4, 0, 0, 0))
        outQueue.FreeTensor(result)

    # Add the tiles lane by lane, and reduce only once.
    sums = sumsBuf.Get(np.float32)
    ac.Duplicate(sums, 0.0, TILE)
    for offset in range(start, end, TILE):
        count = min(TILE, end - offset)
        values = load(x[offset], count)
        ac.Add(sums, sums, values, count)
        inQueue.FreeTensor(values)
    store_sum(parts[core], sums, TILE)

    ac.SyncAll()

    if core == 0:
        values = load(parts, cores)
        store_sum(total, values, cores)
        inQueue.FreeTensor(values)


sum_all_cores = npusim.Operator(
    "sum_all_cores",
    inputs=[npusim.Input("x", range=(-2, 2))],
    outputs=["total"],
    dtypes=[np.float32],
    infer=lambda ctx: npusim.Spec((), np.float32),
    tiling=tiling,
    kernel=kernel,
    golden=np.sum,
    tolerance=npusim.Tolerance(
        rtol=1e-5, atol=2e-3
    ),  # a sum can be near zero, where relative error says little
)
