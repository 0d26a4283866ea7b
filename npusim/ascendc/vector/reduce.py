"""ReduceSum, ReduceMax and ReduceMin: a whole tensor to one element.

Each has two forms: `(dst, src, sharedTmpBuffer, count)`, and `(dst, src, sharedTmpBuffer, mask, repeatTime,
srcRepStride)`, where `repeatTime` may pass 255. What they leave in `sharedTmpBuffer` is undefined.
A third form, `(pattern, dst, src[, sharedTmpBuffer], srcShape, srcInnerPad)`, is the library's: see
`library.patterns`. `pattern`, `isReuseSource` and any further keyword belong to it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, fitted, within
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.decode.lanes import (
    Extent,
    Lanes,
    check_addresses,
    counted_lanes,
    length_mask,
    operand,
    select_lanes,
)
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.ascendc.vector.common import (
    apart,
    check_order,
    common_type,
    elements,
    ranks,
    require_normal_mode,
    spread,
    wait_for_vector,
)
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.operand import Origin
from npusim.machine.memory.undefined import all_to_all
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import V
from npusim.machine.registers import Mask
from npusim.numerics.bitwise import saturate
from npusim.numerics.dtypes import F16, UNSIGNED, is_float
from npusim.numerics.rules import Rules
from npusim.numerics.sums import reduce_sum, tree_sum

#: Up to this many repeats, a register-based ReduceSum(count) needs no scratch.
_IN_REGISTERS = 4


@cpp(
    "typename T, bool isSetMask = true",
    "typename T, typename pattern, bool isReuseSource = false, "
    "std::enable_if_t<!std::is_void_v<pattern>, int> given = 0",
)
def ReduceSum(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: Any = None,
    count: Extent = None,
    repeatTime: int | None = None,
    srcRepStride: int = 8,
    *by_pattern: Any,
    mask: Extent = None,
    isSetMask: bool = True,
    pattern: Any = None,
    isReuseSource: bool = False,
    **library: Any,
) -> None:
    """dst[0] = the sum of src, added in the chip's order with every partial sum rounded.
    Or `(pattern, dst, src[, sharedTmpBuffer], srcShape, srcInnerPad)`: the sum of each row or column."""
    core, extent = current_core(), count if mask is None else mask
    if by_pattern or pattern or library or type(dst) is not LocalTensor:
        given = pattern, dst, src, sharedTmpBuffer, count, repeatTime, srcRepStride, *by_pattern
        return _by_pattern("ReduceSum", given, isReuseSource, library)
    lanes, stride = _lanes(core, "ReduceSum", src, extent, repeatTime, srcRepStride, isSetMask)
    family, count_form = _family(core), stride is None
    if lanes is None:
        family.check_empty(core, "ReduceSum", dst, src)
        return
    counted = family.sums_as_counted(core, count_form)
    instruction = decoded(core, _decode_sum, dst, src, sharedTmpBuffer, lanes, stride, counted)
    total, out = core.execute(instruction), instruction.writes[0]
    accumulates = count_form and instruction.exact is not None  # only a sum of floats does
    if accumulates:
        origin = None if out.is_defined() else out.origin("ReduceSum", core.site())
        core.registers.accumulator = Unknown(total, origin) if origin or core.dry else total
    if accumulates or (not count_form and family.sum_ends_on_scalar_pipe(lanes)):
        wait_for_vector(core, "ReduceSum")
    if not count_form:
        family.leave_sum_mask(core, lanes)


class _MemoryBased:
    """How a chip with memory-based vector instructions builds its reductions."""

    def check_empty(self, core: Core, name: str, dst: LocalTensor, src: LocalTensor) -> None:
        """An empty reduction returns before it has used an address."""

    def check_mode(self, core: Core, name: str, lanes: Lanes, repeats: int) -> None:
        """Only the first step of a reduction that needs no other can take its mask as a count."""
        if lanes.repeats > 1 or repeats > 1:
            require_normal_mode(core, name)

    def counted_extreme(self, core: Core, name: str, size: int, count: Extent) -> Lanes | None:
        """The lanes of the count form of ReduceMax or ReduceMin, which is made of masked calls."""
        if lanes := counted_lanes(core, name, size, count):
            if lanes.total > 1:
                require_normal_mode(core, name)
            length = min(lanes.total, lanes.per_repeat)
            core.registers.set_mask(length_mask(length, lanes.per_repeat, core.registers.mask.counter))
        return lanes

    def leave_sum_mask(self, core: Core, lanes: Lanes) -> None:
        """The second step counts the repeats' sums, and a third takes the lanes of the second's."""
        if lanes.repeats > 1:
            sums = -(-lanes.repeats // lanes.per_repeat)
            core.registers.mask = Mask(False, lanes.repeats if sums == 1 else (1 << sums) - 1)

    def leave_extreme_mask(self, core: Core, lanes: Lanes, count_form: bool, indexed: bool) -> None:
        """Each later step takes the values of the (value, index) pairs that the step before has left."""
        if lanes.repeats == 1:
            return
        if count_form and lanes.total % lanes.per_repeat:  # the extremes of the body and of the tail
            core.registers.mask = Mask(False, 0b11)
            return
        per_step = lanes.per_repeat // 2
        pairs = -(-lanes.repeats // per_step)
        if indexed and pairs == 1:
            pairs = lanes.repeats
        elif not indexed and pairs > per_step:
            pairs = -(-pairs // per_step)
        core.registers.mask = Mask(False, (4 ** min(pairs, 64) - 1) // 3)

    def sums_as_counted(self, core: Core, count_form: bool) -> bool:
        return count_form

    def sum_uses_scratch(self, dtype: np.dtype, lanes: Lanes, counted: bool) -> bool:
        return not counted

    def sum_ends_on_scalar_pipe(self, lanes: Lanes) -> bool:
        return lanes.repeats <= lanes.per_repeat

    def extreme_ends_on_scalar_pipe(self, lanes: Lanes, indexed: bool) -> bool:
        return lanes.repeats > 1 or not indexed

    def check_pair(self, core: Core, name: str, dst: LocalTensor, lanes: Lanes, count_form: bool) -> None:
        """The vector pipe stores an extreme with its index after a single repeat, which a tail is too."""
        pair = 2 * dst.dtype.itemsize
        if lanes.repeats == 1 or (count_form and lanes.total % lanes.per_repeat):
            elements(core, f"{name}'s dst", dst, 1, align=pair)
        elif dst.address % pair:
            message = f"{name} with calIndex has its dst off a {pair} B boundary, which the manual forbids"
            core.report("portability", f"{message}\nit works only for several whole repeats")

    def extreme_scratch(self, lanes: Lanes, size: int, count_form: bool, indexed: bool) -> int:
        """The elements of scratch in use: a (value, index) pair per repeat, and for an index every round's."""
        if indexed and lanes.repeats == 1:
            return 0
        repeats = max(lanes.total // lanes.per_repeat, 1) if count_form else lanes.repeats
        start, length = 0, 2 * repeats
        while indexed and length > 2:
            start += length + -length % (BLOCK // size)
            length = 2 * -(-length // lanes.per_repeat)
        return start + length


class _RegisterBased(_MemoryBased):
    """A chip that loops over registers instead. It finds an index by equality, so -0 counts as +0."""

    def check_empty(self, core: Core, name: str, dst: LocalTensor, src: LocalTensor) -> None:
        check_addresses(core, name, src)
        check_addresses(core, name, dst, align=1)

    def check_mode(self, core: Core, name: str, lanes: Lanes, repeats: int) -> None:
        pass

    def counted_extreme(self, core: Core, name: str, size: int, count: Extent) -> Lanes | None:
        return counted_lanes(core, name, size, count)

    def leave_sum_mask(self, core: Core, lanes: Lanes) -> None:
        pass

    def leave_extreme_mask(self, core: Core, lanes: Lanes, count_form: bool, indexed: bool) -> None:
        pass

    def sums_as_counted(self, core: Core, count_form: bool) -> bool:
        return count_form or core.registers.mask.counter

    def sum_uses_scratch(self, dtype: np.dtype, lanes: Lanes, counted: bool) -> bool:
        return is_float(dtype) and lanes.repeats > (_IN_REGISTERS if counted else 1)

    def sum_ends_on_scalar_pipe(self, lanes: Lanes) -> bool:
        return False

    def extreme_ends_on_scalar_pipe(self, lanes: Lanes, indexed: bool) -> bool:
        return False

    def check_pair(self, core: Core, name: str, dst: LocalTensor, lanes: Lanes, count_form: bool) -> None:
        pass

    def extreme_scratch(self, lanes: Lanes, size: int, count_form: bool, indexed: bool) -> int:
        return 0


_FAMILIES = (_MemoryBased(), _RegisterBased())


def _family(core: Core) -> _MemoryBased:
    return _FAMILIES[core.soc.register_based]


def _by_pattern(name: str, given: tuple[Any, ...], reuse: bool, named: dict[str, Any]) -> None:
    """The library has a function of the same name. `given` is the keyword `pattern`, and then the arguments."""
    from npusim.ascendc.library.patterns import reduce_by_pattern

    pattern, dst = given[:2]
    if pattern is None and isinstance(dst, LocalTensor | GlobalTensor):
        local(dst, f"{name}'s dst")
        if named:
            raise TypeError(f"{name} takes {', '.join(named)} only with a Pattern, if at all")
        raise TypeError(
            f"{name} takes at most 6 arguments: dst, src, sharedTmpBuffer, mask, repeatTime, srcRepStride"
        )
    reduce_by_pattern(name, given, reuse, named)


def GetReduceRepeatSumSpr(dtype: Any = None) -> Any:
    """The result of the last ReduceSum in its count form."""
    unset = Origin("the accumulator, which only ReduceSum with a count sets")
    total = current_core().registers.accumulator
    return Unknown(np.float32("nan"), unset) if total is None else total


GetAccVal = GetReduceRepeatSumSpr


def ReduceMax(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: Any = None,
    count: Extent = None,
    repeatTime: int | None = None,
    srcRepStride: int | None = None,
    calIndex: bool = False,
    *,
    mask: Extent = None,
    pattern: Any = None,
    isReuseSource: bool = False,
    **library: Any,
) -> None:
    """dst[0] = the largest element; NaN wins. With `calIndex`, the bits of dst[1] are its first index.
    It also reduces rows or columns by a Pattern, as ReduceSum does.

    In the count form `calIndex` may follow `count` directly.
    """
    if pattern or library or type(dst) is not LocalTensor:
        given = pattern, dst, src, sharedTmpBuffer, count, repeatTime, srcRepStride, calIndex
        return _by_pattern("ReduceMax", given, isReuseSource, library)
    extent = count if mask is None else mask
    _extreme("ReduceMax", dst, src, sharedTmpBuffer, extent, repeatTime, srcRepStride, calIndex)


def ReduceMin(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: Any = None,
    count: Extent = None,
    repeatTime: int | None = None,
    srcRepStride: int | None = None,
    calIndex: bool = False,
    *,
    mask: Extent = None,
    pattern: Any = None,
    isReuseSource: bool = False,
    **library: Any,
) -> None:
    """dst[0] = the smallest element, and otherwise as ReduceMax."""
    if pattern or library or type(dst) is not LocalTensor:
        given = pattern, dst, src, sharedTmpBuffer, count, repeatTime, srcRepStride, calIndex
        return _by_pattern("ReduceMin", given, isReuseSource, library)
    extent = count if mask is None else mask
    _extreme("ReduceMin", dst, src, sharedTmpBuffer, extent, repeatTime, srcRepStride, calIndex)


def _extreme(
    name: str,
    dst: LocalTensor,
    src: LocalTensor,
    tmp: LocalTensor,
    extent: Extent,
    repeats: Any,
    stride: Any,
    indexed: bool,
) -> None:
    core = current_core()
    if stride is None and repeats is not None:
        if repeats not in (0, 1):
            raise TypeError(f"{name} with a mask and repeatTime also needs srcRepStride")
        repeats, indexed = None, repeats
    family = _family(core)
    if repeats is None:
        lanes, stride = (
            family.counted_extreme(core, name, local(src, f"{name}'s src").dtype.itemsize, extent),
            None,
        )
    else:
        lanes, stride = _lanes(core, name, src, extent, repeats, stride, True)
    if lanes is None:
        family.check_empty(core, name, dst, src)
        return
    core.execute(decoded(core, _decode_extreme, name, dst, src, tmp, lanes, stride, bool(indexed)))
    family.leave_extreme_mask(core, lanes, stride is None, indexed)
    if family.extreme_ends_on_scalar_pipe(lanes, indexed):
        wait_for_vector(core, name)


def _lanes(
    core: Core, name: str, src: LocalTensor, extent: Extent, repeatTime: Any, stride: Any, isSetMask: bool
) -> tuple[Lanes | None, int | None]:
    """The lanes of either form, and the repeat stride, which is None in the count form."""
    size = local(src, f"{name}'s src").dtype.itemsize
    if repeatTime is None:
        if not as_int(
            extent, f"{name}'s count"
        ):  # it returns before it sets the mask, even with isSetMask off
            return counted_lanes(core, name, size, 0), None
        return select_lanes(core, name, size, extent, None, isSetMask), None
    repeats = as_int(repeatTime, "repeatTime")
    if not within(core, repeats, 0, 2**31 - 1, f"{name}'s repeatTime"):
        core.stop()
    lanes = select_lanes(core, name, size, extent, min(repeats, 1))
    if lanes and core.registers.mask.counter:
        _family(core).check_mode(core, name, lanes, repeats)
    elif lanes:
        lanes = lanes._replace(repeats=repeats, total=repeats * lanes.total)
    return lanes, fitted(stride, 16, f"{name}'s srcRepStride")


def _decode_sum(
    core: Core,
    dst: LocalTensor,
    src: LocalTensor,
    tmp: LocalTensor,
    lanes: Lanes,
    stride: int | None,
    counted: bool,
) -> Instruction:
    dtype, rules = common_type(core, "ReduceSum", stride is None, dst, src), core.rules
    source = operand(core, "ReduceSum's src", src, lanes, 1, stride)
    out = elements(core, "ReduceSum's dst", dst, 1, align=dtype.itemsize)
    uses_scratch = _family(core).sum_uses_scratch(dtype, lanes, counted)
    clobbers = _scratch(core, "ReduceSum", tmp, lanes.repeats * uses_scratch, 1, source, lanes, [out])

    def compute(values: np.ndarray, total: np.ndarray) -> Any:
        total[0] = (
            reduce_sum(values, rules) if counted else tree_sum(spread(values, lanes, -0.0).ravel(), rules)
        )
        return total[0]

    def exact(values: np.ndarray, total: np.ndarray) -> None:
        total[0] = values.sum()

    cost = Cost("ReduceSum", dtype, lanes.repeats)
    twin = exact if is_float(dtype) else None
    return Instruction(
        "ReduceSum",
        V,
        [source],
        [out],
        compute,
        cost,
        flow=all_to_all,
        exact=twin,
        clobbers=clobbers,
    )


def extremes(
    values: np.ndarray, lanes: Lanes, width: int, smallest: bool, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """For each group of `width` lanes, its extreme active element and the first lane that holds it."""
    keys = spread(ranks(values, smallest), lanes, np.iinfo(np.int64).min).reshape(-1, width)
    where = keys.argmax(axis=1)
    best = spread(values, lanes, 0).reshape(-1, width)[np.arange(len(keys)), where]
    if rules.saturate and best.dtype == F16:
        saturate(best)
    return best, where


def _decode_extreme(
    core: Core,
    name: str,
    dst: LocalTensor,
    src: LocalTensor,
    tmp: LocalTensor,
    lanes: Lanes,
    stride: int | None,
    indexed: bool,
) -> Instruction:
    dtype = common_type(core, name, stride is None, dst, src)
    rules, smallest, size = core.rules, name == "ReduceMin", dtype.itemsize
    source = operand(core, f"{name}'s src", src, lanes, 1, stride)
    writes = [elements(core, f"{name}'s dst", dst, 1, align=size)]
    if indexed:
        _family(core).check_pair(core, name, dst, lanes, stride is None)
        writes.append(elements(core, f"{name}'s index", dst[1], 1, UNSIGNED[min(size, 4)], align=1))
        last = (source.span[-1] - src.address) // size - 1
        within(
            core, last, 0, 256**size - 1, f"{name}'s last index", f"the index has the {size} B of an element"
        )
    needed = _family(core).extreme_scratch(lanes, size, stride is None, indexed)
    clobbers = _scratch(core, name, tmp, needed, 2, source, lanes, writes)
    pitch = lanes.per_repeat if stride is None else stride * BLOCK // size
    zeros_are_equal = core.soc.register_based and indexed

    def compute(values: np.ndarray, value: np.ndarray, *index: np.ndarray) -> None:
        first = int(values.argmin() if smallest else values.argmax())
        # NumPy ranks as the chip does, but for the two zeros and for saturation.
        if values[first] and lanes.bits is None and not rules.saturate:
            value[0], (repeat, lane) = values[first], divmod(first, lanes.per_repeat)
        else:
            best, where = extremes(values, lanes, lanes.per_repeat, smallest, rules)
            repeat = int(ranks(best, smallest).argmax())
            value[0], lane = best[repeat], int(where[repeat])
            if zeros_are_equal and not value[0] and not values.all():
                repeat, lane = (axis[np.argmax(values == 0)] for axis in lanes.positions())
        for out in index:
            out[:] = np.array([repeat * pitch + lane])

    cost = Cost(name, dtype, lanes.repeats)
    twin = compute if is_float(dtype) else None
    return Instruction(
        name, V, [source], writes, compute, cost, flow=all_to_all, exact=twin, clobbers=clobbers
    )


def _scratch(
    core: Core,
    name: str,
    tmp: LocalTensor,
    count: int,
    per_repeat: int,
    source: UbOperand,
    lanes: Lanes,
    writes: list[UbOperand],
) -> list[UbOperand]:
    """What a reduction overwrites of `tmp`, which may hold the source and the results too."""
    local(tmp, f"{name}'s sharedTmpBuffer")
    if not count:
        return []
    what, dtype = f"{name}'s sharedTmpBuffer ({count} elements for {lanes.repeats} repeats)", source.dtype
    used = elements(core, what, tmp, count, dtype)
    if not apart(used, source):
        check_order(core, name, used, np.arange(count) // per_repeat, source, lanes.positions()[0])
    if all(apart(used, out) for out in writes):
        return [used]
    free = np.flatnonzero(~np.isin(used.addresses(), [out.address for out in writes]))
    return [elements(core, what, tmp, free, dtype, align=1)] if free.size else []
