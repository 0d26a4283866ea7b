"""ReduceVar and ReduceStdV2: mean and variance in one kernel, in float32 throughout.

A row that fits one tile takes two passes over that tile. A longer one is read once, by Welford's method.
It is written for a chip that keeps its vector instructions in order, as ascend950 does, so it has no PipeBarrier.
"""

from functools import partial
from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

from ..checks import FLOATS
from .rows import BATCH, LANES, RESERVED_UB, RowKernel, RowTilingData, one_per_row, split_rows

TWO_PASS, WELFORD = 0, 1
#: The input's buffers, and four float32 arrays.
UB_PER_ELEMENT = 8 + 4 * 4
#: Once folded, a tile this long gives 128 partial sums.
LONGEST_TILE = 2 * 128 * LANES
#: Welford's method starts again after this many tiles, and this many groups are merged at once.
GROUP = 8

#: Of some elements of a row: their mean, their M2 and their number.
Summary = tuple[Any, Any, int]


class ReduceVar(RowKernel):
    def __init__(self, x: ac.GlobalTensor, tiling: RowTilingData, IS_STD: bool) -> None:
        super().__init__(x, tiling)
        self.IS_STD = IS_STD
        # The second test is for a tile that an override has shortened.
        self.welford = ac.TILING_KEY_IS(WELFORD) or tiling.reduceLength > tiling.ubLength
        self.means = ac.TBuf(ac.TPosition.VECCALC)
        self.variances = ac.TBuf(ac.TPosition.VECCALC)
        self.partials = ac.TBuf(ac.TPosition.VECCALC)
        self.delta = ac.TBuf(ac.TPosition.VECCALC)
        self.terms = ac.TBuf(ac.TPosition.VECCALC)
        self.runningMean = ac.TBuf(ac.TPosition.VECCALC)
        self.runningM2 = ac.TBuf(ac.TPosition.VECCALC)
        self.groups = ac.TBuf(ac.TPosition.VECCALC)
        self.pipe.InitBuffer(self.means, BATCH * 4)
        self.pipe.InitBuffer(self.variances, BATCH * 4)
        self.pipe.InitBuffer(self.partials, npusim.ceil_div(tiling.ubLength, LANES) * 4)
        self.pipe.InitBuffer(self.delta, tiling.ubLength * 4)
        self.pipe.InitBuffer(self.terms, max(tiling.ubLength, GROUP) * 4)
        if self.welford:
            self.pipe.InitBuffer(self.runningMean, tiling.ubLength * 4)
            self.pipe.InitBuffer(self.runningM2, tiling.ubLength * 4)
            self.pipe.InitBuffer(self.groups, 3 * GROUP * 4)
        # Scaling by a power of two is exact, and keeps the two-pass sum for a mean from overflowing.
        power = 1 << (tiling.reduceLength - 1).bit_length()
        self.meanScale = np.float32(1 / power)
        self.meanCorrection = np.float32(power) / np.float32(tiling.reduceLength)

    def Process(self, varianceGm: ac.GlobalTensor, meanGm: ac.GlobalTensor) -> None:
        means, variances = self.means.Get(np.float32), self.variances.Get(np.float32)
        for rows in self.Batches():
            for slot, row in enumerate(rows):
                mean, variance = self.Welford(row) if self.welford else self.TwoPass(row)
                means.SetValue(slot, mean)
                variances.SetValue(slot, variance)
            self.Await(ac.HardEvent.S_V)
            if self.IS_STD:
                ac.Sqrt(variances, variances, len(rows))
            self.CopyOut(varianceGm, variances, rows)
            self.CopyOut(meanGm, means, rows)

    def TwoPass(self, row: int) -> tuple[Any, Any]:
        delta, terms = self.delta.Get(np.float32), self.terms.Get(np.float32)
        for x, count in self.Tiles(row):
            ac.Muls(terms, x, self.meanScale, count)
            mean = self.Sum(terms, count) * self.meanCorrection
            ac.Adds(delta, x, -mean, count)
        ac.Muls(terms, delta, self.tiling.scale, count)
        ac.Mul(terms, terms, delta, count)
        return mean, self.Sum(terms, count)

    def Welford(self, row: int) -> tuple[Any, Any]:
        """Each position of the tile keeps the mean and the squared deviations (M2) of the elements it has seen."""
        m, m2 = self.runningMean.Get(np.float32), self.runningM2.Get(np.float32)
        length, width = self.tiling.reduceLength, self.tiling.ubLength
        if length > GROUP * width:
            return self.InGroups(row, m, m2)
        for seen, (x, count) in enumerate(self.Tiles(row), 1):
            self.Update(m, m2, x, seen, count)
        # The first `count` positions have seen one element more than the others.
        counts, width = self.delta.Get(np.float32), min(width, length)
        ac.Duplicate(counts, float(seen - 1), width)
        ac.Duplicate(counts, float(seen), count)
        return self.Merge(m, m2, counts, width, length, self.tiling.scale)

    def InGroups(self, row: int, m: ac.LocalTensor, m2: ac.LocalTensor) -> tuple[Any, Any]:
        """Start again after every GROUP tiles, and before a short last one. Then merge the groups."""
        full = self.tiling.reduceLength // self.tiling.ubLength
        groups: list[Summary] = []
        seen = 0
        for number, (x, count) in enumerate(self.Tiles(row), 1):
            seen += 1
            self.Update(m, m2, x, seen, count)
            if seen == GROUP or number >= full:
                groups.append(self.Group(m, m2, seen, count))
                seen = 0
            if len(groups) == GROUP:
                groups = [self.MergeGroups(groups, np.float32(1))]
        return self.MergeGroups(groups, self.tiling.scale)[:2]

    def Group(self, m: ac.LocalTensor, m2: ac.LocalTensor, seen: int, width: int) -> Summary:
        counts, terms = self.delta.Get(np.float32), self.terms.Get(np.float32)
        ac.Muls(terms, m, np.float32(seen) / np.float32(seen * width), width)
        mean = self.Sum(terms, width)
        ac.Duplicate(counts, float(seen), width)
        return mean, self.Deviations(m, m2, counts, width, mean, np.float32(1)), seen * width

    def MergeGroups(self, groups: list[Summary], scale: Any) -> Summary:
        m, m2, counts = (self.groups.Get(np.float32)[GROUP * column] for column in range(3))
        self.Await(ac.HardEvent.V_S)
        for slot, group in enumerate(groups):
            for column, value in zip((m, m2, counts), group, strict=True):
                column.SetValue(slot, value)
        self.Await(ac.HardEvent.S_V)
        total = sum(count for *_, count in groups)
        return *self.Merge(m, m2, counts, len(groups), total, scale), total

    def Update(self, m: ac.LocalTensor, m2: ac.LocalTensor, x: ac.LocalTensor, seen: int, count: int) -> None:
        """d = x - m;  m += x * c - m * c;  M2 += d * (x - m), where c = 1 / seen."""
        if seen == 1:
            ac.Adds(m, x, -0.0, count)  # a copy
            ac.Duplicate(m2, 0.0, count)
            return
        c = np.float32(1) / np.float32(seen)
        delta, terms = self.delta.Get(np.float32), self.terms.Get(np.float32)
        ac.Muls(terms, x, c, count)
        ac.Muls(delta, m, c, count)
        ac.Sub(terms, terms, delta, count)
        ac.Sub(delta, x, m, count)
        ac.Add(m, m, terms, count)
        ac.Sub(terms, x, m, count)
        ac.Mul(terms, delta, terms, count)
        ac.Add(m2, m2, terms, count)

    def Merge(
        self,
        m: ac.LocalTensor,
        m2: ac.LocalTensor,
        counts: ac.LocalTensor,
        width: int,
        total: int,
        scale: Any,
    ) -> tuple[Any, Any]:
        """The mean, as sum(m * (count / total)), and the scaled M2 of `width` parts with `total` elements."""
        terms = self.terms.Get(np.float32)
        ac.Muls(terms, counts, np.float32(1 / total), width)
        ac.Mul(terms, m, terms, width)
        mean = self.Sum(terms, width)
        return mean, self.Deviations(m, m2, counts, width, mean, scale)

    def Deviations(
        self, m: ac.LocalTensor, m2: ac.LocalTensor, counts: ac.LocalTensor, width: int, mean: Any, scale: Any
    ) -> Any:
        """About the common mean, a part's M2 is larger by count * (m - mean)^2."""
        terms = self.terms.Get(np.float32)
        ac.Adds(terms, m, -mean, width)
        ac.Mul(terms, terms, terms, width)
        ac.Mul(terms, terms, counts, width)
        ac.Add(terms, m2, terms, width)
        ac.Muls(terms, terms, scale, width)
        return self.Sum(terms, width)

    def Sum(self, terms: ac.LocalTensor, count: int) -> Any:
        """Add what lies past a power of two onto the front; then sum each 64 lanes, and then those sums."""
        partials = self.partials.Get(np.float32)
        if count <= LANES:
            ac.WholeReduceSum(partials, terms, count, 1, 1, 1, 8)
        else:
            front = 1 << ((count - 1).bit_length() - 1)
            ac.Add(terms, terms, terms[front], count - front)
            ac.WholeReduceSum(partials, terms, LANES, front // LANES, 1, 1, 8)
            ac.ReduceSum(partials, partials, terms, front // LANES)
        return self.First(partials)


def kernel(
    x: ac.GlobalTensor,
    variance: ac.GlobalTensor,
    mean: ac.GlobalTensor,
    workspace: ac.GlobalTensor,
    tiling: RowTilingData,
    IS_STD: bool,
) -> None:
    ReduceVar(x, tiling, IS_STD).Process(variance, mean)


def tiling(ctx: npusim.TilingContext, is_std: bool) -> npusim.Tiling:
    longest = min((ctx.soc.ub_size - RESERVED_UB) // UB_PER_ELEMENT, LONGEST_TILE)
    block_dim, data = split_rows(ctx, longest, ctx.attrs["correction"])
    key = TWO_PASS if data.reduceLength <= data.ubLength else WELFORD
    return npusim.Tiling(block_dim, data, key, template={"IS_STD": is_std})


def _operator(name: str, result: str) -> npusim.Operator:
    return npusim.Operator(
        name,
        inputs=("x",),
        outputs=(result, "mean"),
        dtypes=FLOATS,
        attrs={"axes": 1, "correction": 0},
        infer=lambda ctx: [one_per_row(ctx)] * 2,
        tiling=partial(tiling, is_std=result == "std"),
        kernel=kernel,
    )


reduce_var = _operator("reduce_var", "variance")
reduce_std_v2 = _operator("reduce_std_v2", "std")
