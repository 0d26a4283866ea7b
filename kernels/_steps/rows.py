"""What the reductions share. They see a tensor as rows: the kept axes first, then the reduced ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

BUFFER_NUM = 2
NO_PADDING = ac.DataCopyPadExtParams(False, 0, 0, 0)
#: The float32 elements of one vector repeat.
LANES = 64
#: The results of this many rows leave UB together.
BATCH = 64
#: For the results and the partial sums.
RESERVED_UB = 4096
#: Fewer elements than this are not worth a core of their own.
LEAST_PER_CORE = 4096


def as_rows(ctx: npusim.ChainContext, x: Any, axes: tuple[int, ...]) -> Any:
    """A view of `x` with `axes` last. Each group keeps its order."""
    return ctx.transpose(x, [*(axis for axis in range(x.ndim) if axis not in axes), *axes])


@dataclass(frozen=True)
class RowTilingData:
    #: Rows.
    totalNonReduce: int
    #: Elements a row.
    reduceLength: int
    #: Rows a core.
    blockFactor: int
    #: Elements a tile.
    ubLength: int
    #: What a row's sum is multiplied by.
    scale: np.float32


def one_per_row(ctx: npusim.TilingContext) -> npusim.Spec:
    """The result of reducing the last `axes` axes."""
    x = ctx.inputs["x"]
    return npusim.Spec(x.shape[: x.ndim - ctx.attrs["axes"]], x.dtype)


def split_rows(
    ctx: npusim.TilingContext, longest_tile: int, correction: int = 0
) -> tuple[int, RowTilingData]:
    """The block_dim and the tiling data. A row is never split between cores."""
    rows = one_per_row(ctx).size
    length = math.prod(ctx.inputs["x"].shape[one_per_row(ctx).ndim :])
    per_core = max(npusim.ceil_div(rows, ctx.soc.vector_cores), min(LEAST_PER_CORE // length, BATCH))
    per_tile = min(max(npusim.floor_align(longest_tile, LANES), LANES), length)
    scale = np.float32(1 / (length - correction) if length > correction else math.inf)
    return npusim.ceil_div(rows, per_core), RowTilingData(rows, length, per_core, per_tile, scale)


class RowKernel:
    """Brings in the tiles of a row as float32, and sends out float32 results in the input's dtype."""

    def __init__(self, x: ac.GlobalTensor, tiling: RowTilingData) -> None:
        self.T = x.dtype
        self.UPCAST = x.dtype != np.float32
        self.tiling = tiling
        self.xGm = x
        self.pipe = ac.TPipe()
        self.x = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
        self.out = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)
        self.xFp32 = ac.TBuf(ac.TPosition.VECCALC)
        self.pipe.InitBuffer(self.x, BUFFER_NUM, tiling.ubLength * self.T.itemsize)
        self.pipe.InitBuffer(self.out, BUFFER_NUM, BATCH * self.T.itemsize)
        if self.UPCAST:
            self.pipe.InitBuffer(self.xFp32, tiling.ubLength * 4)

    def Batches(self) -> Iterator[range]:
        """This core's rows."""
        first = ac.GetBlockIdx() * self.tiling.blockFactor
        end = min(first + self.tiling.blockFactor, self.tiling.totalNonReduce)
        return (range(start, min(start + BATCH, end)) for start in range(first, end, BATCH))

    def Tiles(self, row: int) -> Iterator[tuple[ac.LocalTensor, int]]:
        """Each tile of a row, with its length. Its buffer is freed when the loop moves on."""
        length, tile = self.tiling.reduceLength, self.tiling.ubLength
        for offset in range(0, length, tile):
            count = min(tile, length - offset)
            self.CopyIn(row * length + offset, count)
            x = self.x.DeQue()
            yield self.Widen(x, count), count
            self.x.FreeTensor(x)

    def CopyIn(self, offset: int, count: int) -> None:
        x = self.x.AllocTensor(self.T)
        burst = ac.DataCopyExtParams(1, count * self.T.itemsize, 0, 0, 0)
        ac.DataCopyPad(x, self.xGm[offset], burst, NO_PADDING)
        self.x.EnQue(x)

    def Widen(self, x: ac.LocalTensor, count: int) -> ac.LocalTensor:
        if not self.UPCAST:
            return x
        x32 = self.xFp32.Get(np.float32)
        ac.PipeBarrier(ac.PIPE_V)
        ac.Cast(x32, x, ac.RoundMode.CAST_NONE, count)
        ac.PipeBarrier(ac.PIPE_V)
        return x32

    def First(self, sums: ac.LocalTensor) -> Any:
        """Read a vector result as a scalar, once it is there and before the vector unit reuses its buffer."""
        self.Await(ac.HardEvent.V_S)
        value = sums.GetValue(0)
        self.Await(ac.HardEvent.S_V)
        return value

    def Await(self, event: ac.HardEvent) -> None:
        """Order the scalar unit and the vector unit, which no queue does."""
        eventId = self.pipe.FetchEventID(event)
        ac.SetFlag(event, eventId)
        ac.WaitFlag(event, eventId)

    def CopyOut(self, outGm: ac.GlobalTensor, results: ac.LocalTensor, rows: range) -> None:
        out = self.out.AllocTensor(self.T)
        if self.UPCAST:
            ac.Cast(out, results, ac.RoundMode.CAST_RINT, len(rows))
        else:
            ac.DataCopy(out, results, BATCH)
        self.out.EnQue(out)
        out = self.out.DeQue()
        ac.DataCopyPad(outGm[rows.start], out, ac.DataCopyExtParams(1, len(rows) * self.T.itemsize, 0, 0, 0))
        self.out.FreeTensor(out)
