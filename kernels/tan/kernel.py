"""y = sin(x) / cos(x), one tile at a time."""

import numpy as np

import npusim
from npusim import ascendc as ac

from .tiling import KEY_FLOAT32, TanTilingData

BUFFER_NUM = 2


class Tan:
    def __init__(self, T: np.dtype, ROUND_MODE: ac.RoundMode) -> None:
        self.T = T
        self.ROUND_MODE = ROUND_MODE
        self.pipe = ac.TPipe()
        self.x = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
        self.y = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
        self.a = ac.TBuf(ac.TPosition.VECCALC)
        self.b = ac.TBuf(ac.TPosition.VECCALC)

    def Init(self, x: ac.GlobalTensor, y: ac.GlobalTensor, tiling: TanTilingData) -> None:
        start = ac.GetBlockIdx() * tiling.blockFactor
        self.blockLength = min(tiling.blockFactor, tiling.totalNum - start)
        self.ubLength = tiling.ubFactor
        if self.blockLength <= 0 or self.ubLength <= 0:
            return
        self.xGm = ac.GlobalTensor(self.T).SetGlobalBuffer(x[start], self.blockLength)
        self.yGm = ac.GlobalTensor(self.T).SetGlobalBuffer(y[start], self.blockLength)
        self.pipe.InitBuffer(self.x, BUFFER_NUM, self.ubLength * self.T.itemsize)
        self.pipe.InitBuffer(self.y, BUFFER_NUM, self.ubLength * self.T.itemsize)
        self.pipe.InitBuffer(self.a, self.ubLength * 4)
        self.pipe.InitBuffer(self.b, self.ubLength * 4)

    def Process(self) -> None:
        if self.blockLength <= 0 or self.ubLength <= 0:
            return
        for progress in range(npusim.ceil_div(self.blockLength, self.ubLength)):
            offset = progress * self.ubLength
            count = min(self.ubLength, self.blockLength - offset)
            self.CopyIn(offset, count)
            self.Compute(count)
            self.CopyOut(offset, count)

    def CopyIn(self, offset: int, count: int) -> None:
        x = self.x.AllocTensor(self.T)
        burst = ac.DataCopyParams(1, count * self.T.itemsize, 0, 0)
        ac.DataCopyPad(x, self.xGm[offset], burst, ac.DataCopyPadParams(False, 0, 0, 0))
        self.x.EnQue(x)

    def Compute(self, count: int) -> None:
        x = self.x.DeQue()
        y = self.y.AllocTensor(self.T)
        a = self.a.Get(np.float32)
        b = self.b.Get(np.float32)
        # Sin and Cos are given no scratch, so they take the few hundred bytes of UB that are left.
        if self.T == np.float32:
            ac.Sin(a, x, count)
            ac.Cos(b, x, count)
            ac.Div(y, a, b, count)
        else:
            ac.Cast(a, x, ac.RoundMode.CAST_NONE, count)
            ac.Cos(b, a, count)
            ac.Sin(a, a, count)
            ac.Div(a, a, b, count)
            ac.Cast(y, a, self.ROUND_MODE, count)
        self.y.EnQue(y)
        self.x.FreeTensor(x)

    def CopyOut(self, offset: int, count: int) -> None:
        y = self.y.DeQue()
        ac.DataCopyPad(self.yGm[offset], y, ac.DataCopyParams(1, count * self.T.itemsize, 0, 0))
        self.y.FreeTensor(y)


def kernel(
    x: ac.GlobalTensor,
    y: ac.GlobalTensor,
    workspace: ac.GlobalTensor,
    tiling: TanTilingData,
    ROUND_MODE: ac.RoundMode = ac.RoundMode.CAST_ROUND,
) -> None:
    op = Tan(np.dtype(np.float32 if ac.TILING_KEY_IS(KEY_FLOAT32) else np.float16), ROUND_MODE)
    op.Init(x, y, tiling)
    op.Process()
