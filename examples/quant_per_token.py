"""Per-token int8 quantisation: each row gets scale = max|x| / 127, and y = round(x / scale).

npusim run examples/quant_per_token.py
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2
#: The least max|x| that is used, so that a row of zeros is not divided by 0.
FLOOR = 1e-2


@dataclass(frozen=True)
class QuantTiling:
    rows: int
    rowsPerCore: int
    rowLength: int
    tmpSize: int


def infer(ctx: npusim.TilingContext) -> tuple[npusim.Spec, npusim.Spec]:
    shape = ctx.inputs["x"].shape
    if not shape or not shape[-1]:
        raise npusim.InputError("x needs rows of at least one element")
    return npusim.Spec(shape, np.int8), npusim.Spec(shape[:-1], np.float32)


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    x = ctx.inputs["x"]
    n = x.shape[-1]
    # The two library calls take turns, so they share one scratch.
    for_max = ac.GetReduceMaxMaxMinTmpSize((1, n), np.float16, ac.ReducePattern.AR, True, True)[0]
    tmp_size = max(for_max, ac.GetAscendQuantMaxMinTmpSize((n,), 2)[0])
    if npusim.ceil_align(n, 32) * (BUFFER_NUM * (2 + 1) + 2) + tmp_size + 96 > ctx.soc.ub_size:
        raise npusim.InputError(f"a row of {n} elements does not fit UB")
    rows = x.size // n
    per_core = max(1, npusim.ceil_div(rows, ctx.soc.vector_cores))
    return npusim.Tiling(npusim.ceil_div(rows, per_core), QuantTiling(rows, per_core, n, tmp_size))


def kernel(x, y, scale, workspace, tiling: QuantTiling) -> None:
    n = tiling.rowLength
    padded = npusim.ceil_align(n, 16)
    first = ac.GetBlockIdx() * tiling.rowsPerCore

    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
    outQueue, scaleQueue = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM), ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
    absBuf, peakBuf, tmpBuf = ac.TBuf(), ac.TBuf(), ac.TBuf()
    pipe.InitBuffer(inQueue, BUFFER_NUM, padded * 2)
    pipe.InitBuffer(outQueue, BUFFER_NUM, n)
    pipe.InitBuffer(scaleQueue, BUFFER_NUM, 32)
    pipe.InitBuffer(absBuf, padded * 2)
    pipe.InitBuffer(peakBuf, 32)
    pipe.InitBuffer(tmpBuf, tiling.tmpSize)
    magnitudes, peak, tmp = absBuf.Get(np.float16), peakBuf.Get(np.float16), tmpBuf.Get(np.uint8)

    for row in range(first, min(first + tiling.rowsPerCore, tiling.rows)):
        xLocal = inQueue.AllocTensor(np.float16)
        zeros = ac.DataCopyPadExtParams(True, 0, padded - n, 0)
        ac.DataCopyPad(xLocal, x[row * n], ac.DataCopyExtParams(1, n * 2, 0, 0, 0), zeros)
        inQueue.EnQue(xLocal)

        xLocal = inQueue.DeQue()
        yLocal, scaleLocal = outQueue.AllocTensor(np.int8), scaleQueue.AllocTensor(np.float32)
        ac.Abs(magnitudes, xLocal, padded)
        ac.ReduceMax(ac.Pattern.Reduce.AR, peak, magnitudes, tmp, (1, padded), True, isReuseSource=True)
        ac.Maxs(peak, peak, FLOOR, 1)
        step = ac.static_cast(np.float32, peak.GetValue(0)) / 127
        ac.AscendQuant(yLocal, xLocal, tmp, 1 / step, 0.0, n)
        ac.Duplicate(scaleLocal, step, 1)
        outQueue.EnQue(yLocal)
        scaleQueue.EnQue(scaleLocal)
        inQueue.FreeTensor(xLocal)

        yLocal, scaleLocal = outQueue.DeQue(), scaleQueue.DeQue()
        ac.DataCopyPad(y[row * n], yLocal, ac.DataCopyExtParams(1, n, 0, 0, 0))
        ac.DataCopyPad(scale[row], scaleLocal, ac.DataCopyExtParams(1, 4, 0, 0, 0))
        outQueue.FreeTensor(yLocal)
        scaleQueue.FreeTensor(scaleLocal)


def golden(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = np.abs(x).max(axis=-1, initial=float(np.float16(FLOOR))) / 127
    return np.rint(x / scale[..., None]), scale


quant_per_token = npusim.Operator(
    "quant_per_token",
    inputs=["x"],
    outputs=["y", "scale"],
    dtypes=[{"x": np.float16, "y": np.int8, "scale": np.float32}],
    infer=infer,
    tiling=tiling,
    kernel=kernel,
    golden=golden,
    cases=[(100, 4096), (2, 3, 17)],
    # AscendQuant multiplies in float16, so a value near a tie may round the other way.
    tolerance={"y": npusim.Tolerance(rtol=0, atol=1)},
)
