"""AddRmsNorm, y = (x1 + x2) / sqrt(mean((x1 + x2)^2) + epsilon) * gamma, for rows of any length.

The library's RmsNorm needs a whole row in UB. Here a row goes through in tiles, twice: once for its sum of squares,
and once to be scaled.

npusim run examples/add_rms_norm.py
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2
TILE = 4096


@dataclass(frozen=True)
class AddRmsNormTiling:
    rows: int
    rowsPerCore: int
    rowLength: int
    epsilon: np.float32
    tmpSize: int


def infer(ctx: npusim.TilingContext) -> npusim.Spec:
    x1, x2, gamma = ctx.inputs.values()
    if not x1.shape or x2.shape != x1.shape or gamma.shape != x1.shape[-1:]:
        raise npusim.InputError("x1 and x2 need one shape, and gamma one element for each column")
    return npusim.Spec(x1.shape, x1.dtype)


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    x = ctx.inputs["x1"]
    rows = x.size // x.shape[-1] if x.size else 0
    per_core = max(1, npusim.ceil_div(rows, ctx.soc.vector_cores))
    tmp_size = max(32, ac.GetSumMaxMinTmpSize(TILE, 4, False)[0])
    data = AddRmsNormTiling(rows, per_core, x.shape[-1], np.float32(ctx.attrs["epsilon"]), tmp_size)
    return npusim.Tiling(npusim.ceil_div(rows, per_core), data)


def kernel(x1, x2, gamma, y, workspace, tiling: AddRmsNormTiling) -> None:
    T, n = y.dtype, tiling.rowLength
    first = ac.GetBlockIdx() * tiling.rowsPerCore

    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueue = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
    xBuf, otherBuf, totalBuf, tmpBuf = ac.TBuf(), ac.TBuf(), ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, BUFFER_NUM, TILE * T.itemsize)
    pipe.InitBuffer(outQueue, BUFFER_NUM, TILE * T.itemsize)
    pipe.InitBuffer(xBuf, TILE * 4)
    pipe.InitBuffer(otherBuf, TILE * 4)
    pipe.InitBuffer(totalBuf, 32)
    pipe.InitBuffer(tmpBuf, tiling.tmpSize)
    x, other, total = (buffer.Get(np.float32) for buffer in (xBuf, otherBuf, totalBuf))

    def convert(dst: ac.LocalTensor, src: ac.LocalTensor, mode: ac.RoundMode, count: int) -> None:
        if T == np.float32:
            ac.Muls(dst, src, 1.0, count)
        else:
            ac.Cast(dst, src, mode, count)

    def load(dst: ac.LocalTensor, src: ac.GlobalTensor, count: int) -> None:
        tile = inQueue.AllocTensor(T)
        ac.DataCopyPad(
            tile, src, ac.DataCopyExtParams(1, count * T.itemsize, 0, 0, 0), ac.DataCopyPadExtParams()
        )
        inQueue.EnQue(tile)
        tile = inQueue.DeQue()
        convert(dst, tile, ac.RoundMode.CAST_NONE, count)
        inQueue.FreeTensor(tile)

    def add(offset: int, count: int) -> None:
        load(x, x1[offset], count)
        load(other, x2[offset], count)
        ac.Add(x, x, other, count)

    for row in range(first, min(first + tiling.rowsPerCore, tiling.rows)):
        squares = np.float32(0)
        for column in range(0, n, TILE):
            count = min(TILE, n - column)
            add(row * n + column, count)
            ac.Mul(x, x, x, count)
            ac.Sum(total, x, tmpBuf.Get(np.uint8), ac.SumParams(1, TILE, count))
            squares += total.GetValue(0)

        # Sqrt and a division: the 910B's Rsqrt is good for 8 bits only.
        ac.Duplicate(total, squares / np.float32(n) + tiling.epsilon, 1)
        ac.Sqrt(total, total, 1)
        rstd = 1 / total.GetValue(0)

        for column in range(0, n, TILE):
            count = min(TILE, n - column)
            add(row * n + column, count)
            load(other, gamma[column], count)
            ac.Muls(x, x, rstd, count)
            ac.Mul(x, x, other, count)
            yLocal = outQueue.AllocTensor(T)
            convert(yLocal, x, ac.RoundMode.CAST_RINT, count)
            outQueue.EnQue(yLocal)
            yLocal = outQueue.DeQue()
            ac.DataCopyPad(y[row * n + column], yLocal, ac.DataCopyExtParams(1, count * T.itemsize, 0, 0, 0))
            outQueue.FreeTensor(yLocal)


def golden(x1: np.ndarray, x2: np.ndarray, gamma: np.ndarray, epsilon: float) -> np.ndarray:
    x = x1 + x2
    return x / np.sqrt((x * x).sum(axis=-1, keepdims=True) / max(x.shape[-1], 1) + epsilon) * gamma


add_rms_norm = npusim.Operator(
    "add_rms_norm",
    inputs=["x1", "x2", "gamma"],
    outputs=["y"],
    attrs={"epsilon": npusim.Attr(1e-6)},
    dtypes=(np.float16, "bfloat16", np.float32),
    infer=infer,
    tiling=tiling,
    kernel=kernel,
    golden=golden,
    cases=[{"x1": (4, 100_000), "x2": (4, 100_000), "gamma": (100_000,)}],
)
