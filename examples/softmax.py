"""Softmax over the last axis, one row at a time. A float16 row is worked on in float32.

npusim run examples/softmax.py --shape 100,1000 --dtype float16
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2


@dataclass(frozen=True)
class SoftmaxTiling:
    rows: int
    rowsPerCore: int
    rowLength: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    x = ctx.inputs["x"]
    length = x.shape[-1] if x.shape else 1
    # Each element needs room in two queues, in the float32 row and in the reductions' scratch.
    longest = npusim.floor_align((ctx.soc.ub_size - 32) // (2 * BUFFER_NUM * x.dtype.itemsize + 4 + 4), 16)
    if length > longest:
        raise npusim.InputError(f"a row of {length} elements does not fit UB; the longest is {longest}")
    rows = x.size // length if length else 0
    per_core = max(1, npusim.ceil_div(rows, ctx.soc.vector_cores))
    return npusim.Tiling(npusim.ceil_div(rows, per_core), SoftmaxTiling(rows, per_core, length))


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: SoftmaxTiling) -> None:
    T, n = x.dtype, tiling.rowLength
    first = ac.GetBlockIdx() * tiling.rowsPerCore
    params = ac.DataCopyExtParams(1, n * T.itemsize, 0, 0, 0)

    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueue = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
    rowBuf, workBuf, scalarBuf = ac.TBuf(), ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, BUFFER_NUM, n * T.itemsize)
    pipe.InitBuffer(outQueue, BUFFER_NUM, n * T.itemsize)
    pipe.InitBuffer(rowBuf, n * 4)
    pipe.InitBuffer(workBuf, n * 4)
    pipe.InitBuffer(scalarBuf, 32)
    row, work, scalar = (buffer.Get(np.float32) for buffer in (rowBuf, workBuf, scalarBuf))

    def softmax(dst: ac.LocalTensor, src: ac.LocalTensor) -> None:
        # The compiler's automatic synchronisation makes each GetValue wait for the vector pipe.
        ac.ReduceMax(scalar, src, work, n)
        ac.Adds(row, src, -scalar.GetValue(0), n)
        ac.Exp(row, row, n)
        ac.ReduceSum(scalar, row, work, n)
        ac.Muls(dst, row, 1 / scalar.GetValue(0), n)

    for index in range(first, min(first + tiling.rowsPerCore, tiling.rows)):
        xLocal = inQueue.AllocTensor(T)
        ac.DataCopyPad(xLocal, x[index * n], params, ac.DataCopyPadExtParams())
        inQueue.EnQue(xLocal)

        xLocal, yLocal = inQueue.DeQue(), outQueue.AllocTensor(T)
        if T == np.float32:
            softmax(yLocal, xLocal)
        else:
            ac.Cast(row, xLocal, ac.RoundMode.CAST_NONE, n)
            softmax(row, row)
            ac.Cast(yLocal, row, ac.RoundMode.CAST_RINT, n)
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[index * n], yLocal, params)
        outQueue.FreeTensor(yLocal)


def golden(x: np.ndarray) -> np.ndarray:
    rows = np.atleast_1d(x)
    powers = np.exp(rows - rows.max(axis=-1, keepdims=True, initial=-np.inf))
    return (powers / powers.sum(axis=-1, keepdims=True)).reshape(x.shape)


softmax = npusim.Operator(
    "softmax",
    inputs=["x"],
    outputs=["y"],
    dtypes=(np.float32, np.float16),
    tiling=tiling,
    kernel=kernel,
    golden=golden,
    cases=[(100, 1000), (2, 3, 17)],
)
