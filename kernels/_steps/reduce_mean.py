"""ReduceMean: a float32 sum, multiplied by float32(1 / N) and rounded to the input's dtype."""

from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

from ..checks import FLOATS
from .rows import BATCH, RESERVED_UB, RowKernel, RowTilingData, one_per_row, split_rows

#: Two float32 buffers, or two 16-bit buffers and their float32 copy; and a byte towards ReduceSum's scratch.
UB_PER_ELEMENT = 9


class ReduceMean(RowKernel):
    def __init__(self, x: ac.GlobalTensor, tiling: RowTilingData) -> None:
        super().__init__(x, tiling)
        self.means = ac.TBuf(ac.TPosition.VECCALC)
        self.sum = ac.TBuf(ac.TPosition.VECCALC)
        self.scratch = ac.TBuf(ac.TPosition.VECCALC)
        self.pipe.InitBuffer(self.means, BATCH * 4)
        self.pipe.InitBuffer(self.sum, 32)
        self.pipe.InitBuffer(self.scratch, tiling.ubLength)

    def Process(self, meanGm: ac.GlobalTensor) -> None:
        means = self.means.Get(np.float32)
        for rows in self.Batches():
            for slot, row in enumerate(rows):
                means.SetValue(slot, self.Sum(row) * self.tiling.scale)
            self.CopyOut(meanGm, means, rows)

    def Sum(self, row: int) -> Any:
        tileSum, scratch = self.sum.Get(np.float32), self.scratch.Get(np.float32)
        total = np.float32(-0.0)  # adding it changes no value, not even -0
        for x, count in self.Tiles(row):
            ac.ReduceSum(tileSum, x, scratch, count)
            total += tileSum.GetValue(0)
        return total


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
