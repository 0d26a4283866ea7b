"""dx = dy / (1 + x * x), one tile at a time."""

from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

from .tiling import AtanGradTilingData


class AtanGrad:
    def __init__(
        self,
        T: np.dtype,
        BUFFER_MODE: int,
        RECIPROCAL: bool = False,
        UPCAST: bool = True,
        ROUND_MODE: ac.RoundMode = ac.RoundMode.CAST_RINT,
    ) -> None:
        self.T = T
        self.BUFFER_NUM = 2 if BUFFER_MODE else 1
        self.RECIPROCAL = RECIPROCAL
        self.UPCAST = UPCAST and T != np.float32
        self.ROUND_MODE = ROUND_MODE
        self.pipe = ac.TPipe()
        self.x = ac.TQue(ac.TPosition.VECIN, self.BUFFER_NUM)
        self.dy = ac.TQue(ac.TPosition.VECIN, self.BUFFER_NUM)
        self.dx = ac.TQue(ac.TPosition.VECOUT, self.BUFFER_NUM)
        self.tmp = ac.TBuf(ac.TPosition.VECCALC)
        self.xFp32 = ac.TBuf(ac.TPosition.VECCALC)
        self.dyFp32 = ac.TBuf(ac.TPosition.VECCALC)
        self.dxFp32 = ac.TBuf(ac.TPosition.VECCALC)

    def Init(
        self, x: ac.GlobalTensor, dy: ac.GlobalTensor, dx: ac.GlobalTensor, tiling: AtanGradTilingData
    ) -> None:
        start = ac.GetBlockIdx() * tiling.blockFactor
        self.blockLength = min(tiling.blockFactor, tiling.totalNum - start)
        self.ubLength = tiling.ubFactor
        self.xGm = ac.GlobalTensor(self.T).SetGlobalBuffer(x[start], self.blockLength)
        self.dyGm = ac.GlobalTensor(self.T).SetGlobalBuffer(dy[start], self.blockLength)
        self.dxGm = ac.GlobalTensor(self.T).SetGlobalBuffer(dx[start], self.blockLength)
        for queue in (self.x, self.dy, self.dx):
            self.pipe.InitBuffer(queue, self.BUFFER_NUM, self.ubLength * self.T.itemsize)
        self.pipe.InitBuffer(self.tmp, self.ubLength * 4)
        for buffer in (self.xFp32, self.dyFp32, self.dxFp32):
            self.pipe.InitBuffer(buffer, self.ubLength * 4 if self.UPCAST else 0)

    def Process(self) -> None:
        for progress in range(npusim.ceil_div(self.blockLength, self.ubLength)):
            offset = progress * self.ubLength
            count = min(self.ubLength, self.blockLength - offset)
            self.CopyIn(offset, count)
            self.Compute(count)
            self.CopyOut(offset, count)

    def CopyIn(self, offset: int, count: int) -> None:
        x = self.x.AllocTensor(self.T)
        dy = self.dy.AllocTensor(self.T)
        burst = ac.DataCopyExtParams(1, count * self.T.itemsize, 0, 0, 0)
        no_padding = ac.DataCopyPadExtParams(False, 0, 0, 0)
        ac.DataCopyPad(x, self.xGm[offset], burst, no_padding)
        ac.DataCopyPad(dy, self.dyGm[offset], burst, no_padding)
        self.x.EnQue(x)
        self.dy.EnQue(dy)

    def Compute(self, count: int) -> None:
        x = self.x.DeQue()
        dy = self.dy.DeQue()
        dx = self.dx.AllocTensor(self.T)
        if self.UPCAST:
            x32 = self.xFp32.Get(np.float32)
            dy32 = self.dyFp32.Get(np.float32)
            dx32 = self.dxFp32.Get(np.float32)
            ac.Cast(x32, x, ac.RoundMode.CAST_NONE, count)
            ac.Cast(dy32, dy, ac.RoundMode.CAST_NONE, count)
            self.Gradient(dx32, x32, dy32, count)
            ac.Cast(dx, dx32, self.ROUND_MODE, count)
        else:
            self.Gradient(dx, x, dy, count)
        self.dx.EnQue(dx)
        self.x.FreeTensor(x)
        self.dy.FreeTensor(dy)

    def Gradient(self, dx: ac.LocalTensor, x: ac.LocalTensor, dy: ac.LocalTensor, count: int) -> None:
        tmp = self.tmp.Get(x.dtype)
        ac.Mul(tmp, x, x, count)
        ac.Adds(tmp, tmp, 1.0, count)
        if self.RECIPROCAL:
            ac.Reciprocal(tmp, tmp, count)
            ac.Mul(dx, dy, tmp, count)
        else:
            ac.Div(dx, dy, tmp, count)

    def CopyOut(self, offset: int, count: int) -> None:
        dx = self.dx.DeQue()
        burst = ac.DataCopyExtParams(1, count * self.T.itemsize, 0, 0, 0)
        ac.DataCopyPad(self.dxGm[offset], dx, burst)
        self.dx.FreeTensor(dx)


def kernel(
    x: ac.GlobalTensor,
    dy: ac.GlobalTensor,
    dx: ac.GlobalTensor,
    workspace: ac.GlobalTensor,
    tiling: AtanGradTilingData,
    **template: Any,
) -> None:
    op = AtanGrad(**template)
    op.Init(x, dy, dx, tiling)
    op.Process()
