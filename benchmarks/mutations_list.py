"""Faults to plant in the built-ins and examples: each replaces one piece of text in one file."""

from typing import NamedTuple

OFF_BY_ONE, FLOOR, UNITS, DROPPED = "off by one", "floor for ceiling", "wrong unit", "dropped call"
NARROW, OFFSET, BUDGET, VALUES, LOOP = (
    "narrow integer",
    "wrong offset",
    "UB budget",
    "wrong values",
    "loop step",
)


class Mutation(NamedTuple):
    file: str
    kind: str
    old: str
    new: str
    #: Why it is no fault, for one that turned out to change nothing that matters.
    harmless: str = ""


def _in(file: str, *changes: tuple[str, ...]) -> list[Mutation]:
    return [Mutation(file, *change) for change in changes]


MUTATIONS = [
    *_in(
        "kernels/atan_grad/tiling.py",
        (FLOOR, "npusim.ceil_div(x.size, per_core) if", "max(1, x.size // per_core) if"),
        (FLOOR, "npusim.ceil_div(x.size, ctx.soc.vector_cores)", "x.size // ctx.soc.vector_cores"),
        (BUDGET, "(4, 1): 7", "(4, 1): 6"),
        (
            BUDGET,
            "(2, 1): 10",
            "(2, 1): 7",
            "the buffers take 28 B an element, so 7 shares of 4 B fit exactly",
        ),
        (DROPPED, " if x.size else 0", ""),
    ),
    *_in(
        "kernels/atan_grad/kernel.py",
        (
            FLOOR,
            "npusim.ceil_div(self.blockLength, self.ubLength)",
            "max(1, self.blockLength // self.ubLength)",
        ),
        (
            NARROW,
            "ac.GetBlockIdx() * tiling.blockFactor",
            "int(ac.int32_t(ac.GetBlockIdx() * tiling.blockFactor))",
        ),
        (NARROW, "offset = progress * self.ubLength", "offset = int(ac.uint16_t(progress * self.ubLength))"),
        (DROPPED, "        self.dy.FreeTensor(dy)\n", ""),
        (OFFSET, "self.dyGm[offset]", "self.dyGm[0]"),
        (UNITS, "self.tmp, self.ubLength * 4", "self.tmp, self.ubLength * self.T.itemsize"),
    ),
    *_in(
        "kernels/tan/tiling.py",
        (BUDGET, "KEY_FLOAT16: 4", "KEY_FLOAT16: 3"),
        (OFF_BY_ONE, "if x.size == 0:", "if x.size <= 1:"),
    ),
    *_in(
        "kernels/tan/kernel.py",
        (
            OFF_BY_ONE,
            "count = min(self.ubLength, self.blockLength - offset)",
            "count = self.ubLength if offset + self.ubLength < self.blockLength else self.blockLength % self.ubLength",
        ),
        (UNITS, "y, ac.DataCopyParams(1, count * self.T.itemsize", "y, ac.DataCopyParams(1, count"),
        (OFFSET, "offset = progress * self.ubLength", "offset = min(progress, 1) * self.ubLength"),
        (DROPPED, "        self.x.EnQue(x)\n", ""),
    ),
    *_in(
        "kernels/reduce_std_with_mean/tiling.py",
        (FLOOR, "npusim.ceil_div(rows, per_core) if", "max(1, rows // per_core) if"),
        (BUDGET, "{4: 24, 2: 20}", "{4: 24, 2: 18}"),
        (NARROW, "reduceLength=length", "reduceLength=length & 0xFFFF"),
    ),
    *_in(
        "kernels/reduce_std_with_mean/kernel.py",
        (FLOOR, "npusim.ceil_div(length, tile)", "length // tile"),
        (VALUES, "total += self.SumOfSquares", "total = self.SumOfSquares"),
        (OFFSET, "self.meanGm[row * length + progress * tile]", "self.meanGm[row * tile + progress * tile]"),
        (OFFSET, "mean[first * tiling.reduceLength]", "mean[first]"),
        (VALUES, "tiling.reduceLength - tiling.correction", "tiling.reduceLength"),
    ),
    *_in(
        "examples/add.py",
        (
            DROPPED,
            "yLocal)\n\n    def Compute(self, count: int) -> None:\n        xLocal = self.inQueueX.DeQue()",
            "yLocal)\n        self.xLocal = xLocal\n\n"
            "    def Compute(self, count: int) -> None:\n        xLocal = self.xLocal",
        ),
        (DROPPED, "        self.outQueueZ.FreeTensor(zLocal)\n", ""),
        (
            OFF_BY_ONE,
            "range(0, self.length, self.tileLength)",
            "range(0, max(1, self.length - 1), self.tileLength)",
        ),
        (OFF_BY_ONE, "ac.Add(zLocal, xLocal, yLocal, count)", "ac.Add(zLocal, xLocal, yLocal, count - 1)"),
        (NARROW, "    totalLength: int", "    totalLength: ac.uint32_t"),
        (NARROW, "    coreLength: int", "    coreLength: ac.uint16_t"),
        (UNITS, "self.tileLength * self.T.itemsize", "self.tileLength"),
    ),
    *_in(
        "examples/add_by_hand.py",
        (DROPPED, "        ac.WaitFlag(ac.HardEvent.MTE2_V, slot)", "        "),
        (OFFSET, "ac.DataCopyPad(z[offset], zLocal[at]", "ac.DataCopyPad(z[offset], zLocal[0]"),
        (UNITS, "VECIN, size * T.itemsize, size", "VECIN, size, size"),
        (
            NARROW,
            "ac.DataCopyExtParams(1, count * T.itemsize,",
            "ac.DataCopyExtParams(1, count * T.itemsize & 0x7FFF,",
        ),
    ),
    *_in(
        "examples/softmax.py",
        (OFF_BY_ONE, "if length > longest:", "if length > longest + 16:"),
        (UNITS, "pipe.InitBuffer(rowBuf, n * 4)", "pipe.InitBuffer(rowBuf, n * T.itemsize)"),
        (OFF_BY_ONE, "ac.ReduceSum(scalar, row, work, n)", "ac.ReduceSum(scalar, row, work, max(1, n - 1))"),
        (OFFSET, "x[index * n]", "x[first * n]"),
        (DROPPED, "x.size // length if length else 0", "x.size // length"),
    ),
    *_in(
        "examples/sum_all_cores.py",
        (DROPPED, "    ac.SyncAll()\n", ""),
        (UNITS, "workspace_size=cores * 4", "workspace_size=max(4, cores)"),
        (DROPPED, "max(1, npusim.ceil_div(size, core_length))", "npusim.ceil_div(size, core_length)"),
        (OFF_BY_ONE, "store_sum(total, values, cores)", "store_sum(total, values, min(cores, 32))"),
    ),
    *_in(
        "examples/sum_atomic.py",
        (DROPPED, "    ac.SetAtomicAdd(np.float32)\n", ""),
        (DROPPED, "    ac.Duplicate(sums, 0.0, TILE)\n", ""),
        (OFF_BY_ONE, "range(start, end, TILE)", "range(start, end, TILE + 1)"),
        (OFFSET, "count = min(TILE, end - offset)", "count = min(TILE, tiling.totalLength - offset)"),
    ),
    *_in(
        "examples/gelu.py",
        (
            BUDGET,
            "max(32, least, min(most, npusim.floor_align(free, 32)))",
            "max(32, ctx.soc.ub_size - 4 * TILE * 4)",
        ),
        (
            LOOP,
            "    for offset in range(start, end, TILE):\n        count = min(TILE, end - offset)\n",
            "    offset, count = start, 0\n    while (offset := offset + count // 8 * 8) < end:\n"
            "        count = min(TILE, end - offset)\n",
        ),
    ),
    *_in(
        "examples/where.py",
        (FLOOR, "npusim.ceil_align(count, REPEAT)", "max(REPEAT, npusim.floor_align(count, REPEAT))"),
        (UNITS, "maskBuf, TILE // 8", "maskBuf, TILE // 32"),
        (VALUES, "ac.CMPMODE.NE", "ac.CMPMODE.GE"),
    ),
    *_in("kernels/atan_grad/tiling.py", (BUDGET, "(2, 1): 10", "(2, 1): 6")),
]
