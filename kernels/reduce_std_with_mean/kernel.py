"""The standard deviation of each row about a given mean: the second of two passes over the data."""

from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

from .tiling import ReduceStdWithMeanTilingData

BUFFER_NUM = 2
NO_PADDING = ac.DataCopyPadParams(False, 0, 0, 0)


class ReduceStdWithMean:
    def __init__(self, T: np.dtype, tiling: ReduceStdWithMeanTilingData) -> None:
        self.T = T
        self.UPCAST = T != np.float32
        self.tiling = tiling
        self.pipe = ac.TPipe()
        self.self = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
        self.mean = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
        self.out = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
        self.result = ac.TBuf(ac.TPosition.VECCALC)
        self.scratch = ac.TBuf(ac.TPosition.VECCALC)
        self.work = ac.TBuf(ac.TPosition.VECCALC)
        self.cast = ac.TBuf(ac.TPosition.VECCALC)

    def Init(self, x: ac.GlobalTensor, mean: ac.GlobalTensor, out: ac.GlobalTensor) -> None:
        tiling = self.tiling
        first = ac.GetBlockIdx() * tiling.blockFactor
        self.rows = min(tiling.blockFactor, tiling.totalNonReduce - first)
        self.selfGm = ac.GlobalTensor(self.T).SetGlobalBuffer(x[first * tiling.reduceLength])
        self.meanGm = ac.GlobalTensor(self.T).SetGlobalBuffer(mean[first * tiling.reduceLength])
        self.outGm = ac.GlobalTensor(self.T).SetGlobalBuffer(out[first])
        self.pipe.InitBuffer(self.self, BUFFER_NUM, tiling.ubLength * self.T.itemsize)
        self.pipe.InitBuffer(self.mean, BUFFER_NUM, tiling.ubLength * self.T.itemsize)
        self.pipe.InitBuffer(self.out, BUFFER_NUM, self.T.itemsize)
        self.pipe.InitBuffer(self.result, 32)
        self.pipe.InitBuffer(self.scratch, tiling.ubLength * 4)
        self.pipe.InitBuffer(self.work, tiling.ubLength * 4)
        if self.UPCAST:
            self.pipe.InitBuffer(self.cast, tiling.ubLength * 4)

    def Process(self) -> None:
        length, tile = self.tiling.reduceLength, self.tiling.ubLength
        for row in range(self.rows):
            total = np.float32(0)
            for progress in range(npusim.ceil_div(length, tile)):
                count = min(tile, length - progress * tile)
                x = self.CopyIn(self.self, self.selfGm[row * length + progress * tile], count)
                mean = self.CopyIn(self.mean, self.meanGm[row * length + progress * tile], count)
                total += self.SumOfSquares(x, mean, count)
                self.self.FreeTensor(x)
                self.mean.FreeTensor(mean)
            self.CopyOut(row, self.Finish(total))

    def CopyIn(self, queue: ac.TQue, source: ac.GlobalTensor, count: int) -> ac.LocalTensor:
        tensor = queue.AllocTensor(self.T)
        burst = ac.DataCopyParams(1, count * self.T.itemsize, 0, 0)
        ac.DataCopyPad(tensor, source, burst, NO_PADDING)
        queue.EnQue(tensor)
        return queue.DeQue()

    def SumOfSquares(self, x: ac.LocalTensor, mean: ac.LocalTensor, count: int) -> Any:
        result = self.result.Get(np.float32)
        scratch = self.scratch.Get(np.float32)
        work = self.work.Get(np.float32)
        if self.UPCAST:
            cast = self.cast.Get(np.float32)
            ac.Cast(cast, x, ac.RoundMode.CAST_NONE, count)
            ac.PipeBarrier(ac.PIPE_V)
            ac.Cast(work, mean, ac.RoundMode.CAST_NONE, count)
            ac.PipeBarrier(ac.PIPE_V)
            x, mean = cast, work
        ac.Sub(scratch, x, mean, count)
        ac.PipeBarrier(ac.PIPE_V)
        ac.Mul(work, scratch, scratch, count)
        ac.PipeBarrier(ac.PIPE_V)
        ac.ReduceSum(result, work, scratch, count)
        ac.PipeBarrier(ac.PIPE_V)
        return result.GetValue(0)

    def Finish(self, total: Any) -> Any:
        """On the scalar unit, in float32."""
        tiling = self.tiling
        divisor = np.float32(max(0, tiling.reduceLength - tiling.correction))
        variance = total / divisor if divisor > 0 else np.float32(0)
        if not tiling.invert:
            return np.sqrt(variance)
        root = np.sqrt(variance + np.float32(tiling.eps))
        return ac.choose(root > 0, np.float32(1) / root, np.float32(0))

    def CopyOut(self, row: int, value: Any) -> None:
        out = self.out.AllocTensor(self.T)
        if self.UPCAST:
            result = self.result.Get(np.float32)
            result.SetValue(0, value)
            ac.Cast(out, result, ac.RoundMode.CAST_ROUND, 1)
        else:
            out.SetValue(0, value)
        self.out.EnQue(out)
        out = self.out.DeQue()
        ac.DataCopyPad(self.outGm[row], out, ac.DataCopyParams(1, self.T.itemsize, 0, 0))
        self.out.FreeTensor(out)


def kernel(
    x: ac.GlobalTensor,
    mean: ac.GlobalTensor,
    out: ac.GlobalTensor,
    workspace: ac.GlobalTensor,
    tiling: ReduceStdWithMeanTilingData,
) -> None:
    op = ReduceStdWithMean(x.dtype, tiling)
    op.Init(x, mean, out)
    op.Process()
