"""ReduceMean: a float32 sum, multiplied by float32(1 / N) and rounded to the input's dtype."""

from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

from ..checks import FLOATS
from .rows import BATCH, LANES, RESERVED_UB, RowKernel, RowTilingData, one_per_row, split_rows

#: Two float32 buffers, or two 16-bit buffers and their float32 copy; and the sums.
UB_PER_ELEMENT = 8 + 4


class ReduceMean(RowKernel):
    def __init__(self, x: ac.GlobalTensor, tiling: RowTilingData) -> None:
        super().__init__(x, tiling)
        self.means = ac.TBuf(ac.TPosition.VECCALC)
        self.sums = ac.TBuf(ac.TPosition.VECCALC)
        self.scratch = ac.TBuf(ac.TPosition.VECCALC)
        self.pipe.InitBuffer(self.means, BATCH * 4)
        self.pipe.InitBuffer(self.sums, tiling.ubLength * 4)
        self.pipe.InitBuffer(self.scratch, npusim.ceil_div(tiling.ubLength, LANES) * 4)

    def Process(self, meanGm: ac.GlobalTensor) -> None:
        means = self.means.Get(np.float32)
        for rows in self.Batches():
            for slot, row in enumerate(rows):
                means.SetValue(slot, self.Sum(row) * self.tiling.scale)
            self.Await(ac.HardEvent.S_V)
            self.CopyOut(meanGm, means, rows)

    def Sum(self, row: int) -> Any:
        """Add the tiles onto each other, lane by lane, so that a row needs only one ReduceSum."""
        sums = self.sums.Get(np.float32)
        width = min(self.tiling.ubLength, self.tiling.reduceLength)
        ac.Duplicate(sums, -0.0, width)  # adding -0 changes no value, not even -0
        for x, count in self.Tiles(row):
            ac.PipeBarrier(ac.PIPE_V)
            ac.Add(sums, sums, x, count)
        ac.PipeBarrier(ac.PIPE_V)
        ac.ReduceSum(sums, sums, self.scratch.Get(np.float32), width)
        return self.First(sums)


def kernel(
    x: ac.GlobalTensor, mean: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: RowTilingData
) -> None:
    ReduceMean(x, tiling).Process(mean)


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    return npusim.Tiling(*split_rows(ctx, (ctx.soc.ub_size - RESERVED_UB) // UB_PER_ELEMENT))


reduce_mean = npusim.Operator(
    "reduce_mean",
    inputs=("x",),
    outputs=("mean",),
    dtypes=FLOATS,
    attrs={"axes": 1},
    infer=one_per_row,
    tiling=tiling,
    kernel=kernel,
)
