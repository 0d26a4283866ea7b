"""SwiGLU, y = silu(gate) * up, where gate and up are the two halves of each row of x.

npusim run examples/swiglu.py
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2
TILE = 4096


@dataclass(frozen=True)
class SwiGluTiling:
    tiles: int
    #: The length of a row of y.
    width: int
    tmpSize: int


def infer(ctx: npusim.TilingContext) -> npusim.Spec:
    x = ctx.inputs["x"]
    if not x.shape or x.shape[-1] % 2:
        raise npusim.InputError("the last axis of x must have an even length")
    return npusim.Spec((*x.shape[:-1], x.shape[-1] // 2), x.dtype)


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    y = ctx.outputs["y"]
    width = y.shape[-1]
    tiles = y.size // width * npusim.ceil_div(width, TILE) if width else 0
    # float16 is computed in float32, in the scratch. float32 needs none.
    tmp_size = max(32, ac.GetSwiGLUMaxMinTmpSize((TILE,), y.dtype.itemsize, False)[0])
    return npusim.Tiling(min(tiles, ctx.soc.vector_cores), SwiGluTiling(tiles, width, tmp_size))


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: SwiGluTiling) -> None:
    T, width = x.dtype, tiling.width

    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueue = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
    tmpBuf = ac.TBuf()
    pipe.InitBuffer(inQueue, BUFFER_NUM, 2 * TILE * T.itemsize)
    pipe.InitBuffer(outQueue, BUFFER_NUM, TILE * T.itemsize)
    pipe.InitBuffer(tmpBuf, tiling.tmpSize)

    for tile in range(ac.GetBlockIdx(), tiling.tiles, ac.GetBlockNum()):
        row, part = divmod(tile, npusim.ceil_div(width, TILE))
        column = part * TILE
        count = min(TILE, width - column)
        params = ac.DataCopyExtParams(1, count * T.itemsize, 0, 0, 0)

        xLocal = inQueue.AllocTensor(T)
        ac.DataCopyPad(xLocal, x[2 * row * width + column], params, ac.DataCopyPadExtParams())
        ac.DataCopyPad(xLocal[TILE], x[(2 * row + 1) * width + column], params, ac.DataCopyPadExtParams())
        inQueue.EnQue(xLocal)

        xLocal, yLocal = inQueue.DeQue(), outQueue.AllocTensor(T)
        gate, up = xLocal, xLocal[TILE]
        ac.SwiGLU(yLocal, up, gate, 1.0, tmpBuf.Get(np.uint8), count)  # the gate comes second
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[row * width + column], yLocal, params)
        outQueue.FreeTensor(yLocal)


def golden(x: np.ndarray) -> np.ndarray:
    gate, up = np.split(x, 2, axis=-1)
    return gate / (1 + np.exp(-gate)) * up


swiglu = npusim.Operator(
    "swiglu",
    inputs=[npusim.Input("x", range=(-6, 6))],
    outputs=["y"],
    dtypes=(np.float16, np.float32),
    infer=infer,
    tiling=tiling,
    kernel=kernel,
    golden=golden,
    cases=[(64, 11008), (2, 3, 34)],
)
