"""Reductions within a repeat: of the whole repeat, of each 32 B block, or of each pair of lanes.

`dstRepStride` counts in what one repeat writes. Beware that the older Block and Pair calls take `repeatTime`
before `mask`, and all others after it.
"""

from __future__ import annotations

import numpy as np

from npusim.ascendc.decode.arguments import fitted, require
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.decode.lanes import Extent, Lanes, check_addresses, operand, select_lanes
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.ascendc.vector.common import (
    Arrays,
    Values,
    any_in_rows,
    check_order,
    common_type,
    elements,
    spread,
)
from npusim.ascendc.vector.params import ReduceOrder, ReduceType
from npusim.ascendc.vector.reduce import extremes
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.undefined import mark
from npusim.machine.ordering.pipes import V
from npusim.numerics.dtypes import UNSIGNED, is_float
from npusim.numerics.sums import tree_sum

SUM, MAX, MIN = ReduceType.SUM, ReduceType.MAX, ReduceType.MIN
VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX = ReduceOrder


# fmt: off
def ReduceRepeat(
    reduceType: ReduceType, dst: LocalTensor, src: LocalTensor, mask: Extent, repeatTime: int, dstRepStride: int,
    srcBlkStride: int, srcRepStride: int, order: ReduceOrder = VALUE_INDEX, *, isSetMask: bool = True,
) -> None:
    """One result per repeat: its sum as a tree, or its extreme and that one's lane, laid out by `order`."""
    strides = (dstRepStride, srcBlkStride, srcRepStride)
    _issue("Whole", reduceType, dst, src, mask, repeatTime, strides, isSetMask, order)


def ReduceDataBlock(
    reduceType: ReduceType, dst: LocalTensor, src: LocalTensor, mask: Extent, repeatTime: int, dstRepStride: int,
    srcBlkStride: int, srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """Eight results per repeat: the sum or the extreme of each block."""
    _issue("Block", reduceType, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def ReducePairElem(
    reduceType: ReduceType, dst: LocalTensor, src: LocalTensor, mask: Extent, repeatTime: int, dstRepStride: int,
    srcBlkStride: int, srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """The sum of each two neighbours. `reduceType` must be SUM."""
    _issue("Pair", reduceType, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def WholeReduceSum(
    dst: LocalTensor, src: LocalTensor, mask: Extent, repeatTime: int, dstRepStride: int, srcBlkStride: int,
    srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """The sum of each repeat."""
    _issue("Whole", SUM, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def RepeatReduceSum(
    dst: LocalTensor, src: LocalTensor, repeatTime: int, mask: Extent, dstBlkStride: int, srcBlkStride: int,
    dstRepStride: int, srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """WholeReduceSum with its arguments in another order. `dstBlkStride` has no effect."""
    _issue("Whole", SUM, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def WholeReduceMax(
    dst: LocalTensor, src: LocalTensor, mask: Extent, repeatTime: int, dstRepStride: int, srcBlkStride: int,
    srcRepStride: int, order: ReduceOrder = VALUE_INDEX, *, isSetMask: bool = True,
) -> None:
    """The largest element of each repeat, and the first lane that holds it."""
    _issue("Whole", MAX, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask, order)


def WholeReduceMin(
    dst: LocalTensor, src: LocalTensor, mask: Extent, repeatTime: int, dstRepStride: int, srcBlkStride: int,
    srcRepStride: int, order: ReduceOrder = VALUE_INDEX, *, isSetMask: bool = True,
) -> None:
    """The smallest element of each repeat, and the first lane that holds it."""
    _issue("Whole", MIN, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask, order)


def BlockReduceSum(
    dst: LocalTensor, src: LocalTensor, repeatTime: int, mask: Extent, dstRepStride: int, srcBlkStride: int,
    srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """The sum of each block."""
    _issue("Block", SUM, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def BlockReduceMax(
    dst: LocalTensor, src: LocalTensor, repeatTime: int, mask: Extent, dstRepStride: int, srcBlkStride: int,
    srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """The largest element of each block."""
    _issue("Block", MAX, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def BlockReduceMin(
    dst: LocalTensor, src: LocalTensor, repeatTime: int, mask: Extent, dstRepStride: int, srcBlkStride: int,
    srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """The smallest element of each block."""
    _issue("Block", MIN, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def PairReduceSum(
    dst: LocalTensor, src: LocalTensor, repeatTime: int, mask: Extent, dstRepStride: int, srcBlkStride: int,
    srcRepStride: int, *, isSetMask: bool = True,
) -> None:
    """The sum of each two neighbours."""
    _issue("Pair", SUM, dst, src, mask, repeatTime, (dstRepStride, srcBlkStride, srcRepStride), isSetMask)


def _issue(
    scope: str, kind: ReduceType, dst: LocalTensor, src: LocalTensor, mask: Extent, repeatTime: int,
    strides: tuple[int, ...], isSetMask: bool, order: ReduceOrder = ONLY_VALUE,
) -> None:
    core, kind = current_core(), ReduceType(kind)
    if kind == ReduceType.NONE:
        core.fail("unsupported", "a reduction takes ReduceType.SUM, MAX or MIN, not NONE")
    name = f"{scope}Reduce{kind.name.title()}"
    size = local(src, f"{name}'s src").dtype.itemsize
    strides = tuple(fitted(stride, 16, f"a stride of {name}") for stride in strides)
    if lanes := select_lanes(core, name, size, mask, repeatTime, isSetMask):
        width = {"Whole": lanes.per_repeat, "Block": BLOCK // size, "Pair": 2}[scope]
        order = ONLY_VALUE if kind == SUM else ReduceOrder(order)
        core.execute(decoded(core, _decode, name, kind, dst, src, lanes, width, strides, order))
    else:
        check_addresses(core, name, src)
        check_addresses(core, name, dst, align=1)
# fmt: on


def _decode(
    core: Core,
    name: str,
    kind: ReduceType,
    dst: LocalTensor,
    src: LocalTensor,
    lanes: Lanes,
    width: int,
    strides: tuple[int, int, int],
    order: ReduceOrder,
) -> Instruction:
    dtype, rules = _result_type(core, name, dst, src), core.rules
    source = operand(core, f"{name}'s src", src, lanes, *strides[1:])
    active = any_in_rows(spread(np.ones(lanes.total, bool), lanes, False).reshape(-1, width))
    written = np.flatnonzero(active | (rules.masked_reduction == "zero"))
    groups = lanes.per_repeat // width
    repeat, group = np.divmod(written, groups)
    writes = _results(core, f"{name}'s dst", dst, repeat * strides[0] * groups + group, groups, order)
    for out in writes:
        check_order(core, name, out, repeat, source, lanes.positions()[0])

    def compute(values: np.ndarray, *outs: np.ndarray) -> None:
        if kind == SUM:
            grid = spread(values, lanes, -0.0).reshape(-1, width)
            results = [tree_sum(grid, rules) if is_float(dtype) else grid.sum(axis=1, dtype=dtype)]
        else:
            results = list(extremes(values, lanes, width, kind == MIN, rules))
        if is_float(dtype):
            results[0][~active] = {SUM: 0.0, MAX: -np.inf, MIN: np.inf}[kind]
        for out, result in zip(outs, results[order == ONLY_INDEX :], strict=False):
            out[...] = result[written]

    def flow(taints: Arrays, values: Values, results: Arrays) -> None:
        undefined = any_in_rows(spread(taints[0], lanes, 0).reshape(-1, width))[written]
        for result in results:
            mark(result, undefined)

    cost = Cost(name, src.dtype, lanes.repeats)
    return Instruction(
        name, V, [source], writes, compute, cost, flow=flow, exact=compute if is_float(dtype) else None
    )


def _result_type(core: Core, name: str, dst: LocalTensor, src: LocalTensor) -> np.dtype:
    """The type of dst: that of src, except that 16-bit integers are summed into 32 bits."""
    if name != "WholeReduceSum" or src.dtype not in (np.int16, np.uint16):
        return common_type(core, name, False, dst, src)
    require(core, name, src.dtype, False)
    wide = np.dtype(f"{src.dtype.kind}4")
    if local(dst, f"{name}'s dst").dtype != wide:
        core.fail("unsupported", f"{name} sums {src.dtype} into {wide}, not into {dst.dtype}")
    return wide


def _results(
    core: Core, what: str, dst: LocalTensor, slots: np.ndarray, groups: int, order: ReduceOrder
) -> list[UbOperand]:
    """Where the values go, then the indices, as far as `order` has them."""
    size = dst.dtype.itemsize
    if order == ONLY_VALUE:
        return [elements(core, what, dst, slots, align=min(groups * size, BLOCK))]
    if order == ONLY_INDEX:
        return [elements(core, what, dst, slots, UNSIGNED[4], align=4)]
    index_first = order == INDEX_VALUE
    return [
        elements(core, what, dst, 2 * slots + index_first, align=2 * size),
        elements(core, what, dst, 2 * slots + (not index_first), UNSIGNED[size], align=1),
    ]
