"""Gather and GatherMask: which elements they read, or how many they write, depends on data."""

from __future__ import annotations

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, fitted, no_work, within
from npusim.ascendc.decode.lanes import (
    REPEAT,
    Extent,
    Lanes,
    check_addresses,
    counted_lanes,
    has_bits,
    length_mask,
    operand,
    select_lanes,
)
from npusim.ascendc.keywords import lacking
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.ascendc.vector.common import (
    Arrays,
    Values,
    check_order,
    common_type,
    either,
    elements,
    note_in_place,
    require_normal_mode,
    row_offsets,
)
from npusim.ascendc.vector.params import GatherMaskMode, GatherMaskParams
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import UbOperand
from npusim.machine.memory.undefined import mark
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import V
from npusim.machine.registers import Mask
from npusim.numerics.dtypes import U8, is_float

#: The built-in patterns of GatherMask, as (period, the element kept of each period).
_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}


def Gather(
    dst: LocalTensor,
    src: LocalTensor,
    srcOffset: LocalTensor,
    srcBaseAddr: int | None = None,
    count: Extent = None,
    repeatTime: int | None = None,
    dstRepStride: int = 8,
    *,
    mask: Extent = None,
    srcBaseOffset: int | None = None,
) -> None:
    """dst[i] = the element that starts `srcBaseAddr + srcOffset[i]` bytes into src. srcOffset is uint32.

    `srcBaseOffset` is the header's name for `srcBaseAddr`.
    """
    core = current_core()
    dtype = common_type(core, "Gather", repeatTime is None, dst, src)
    if local(srcOffset, "Gather's srcOffset").dtype != np.uint32:
        message = f"Gather's srcOffset is uint32, not {srcOffset.dtype}"
        core.fail("unsupported", f"{message}\nfor int32 offsets, pass ReinterpretCast(np.uint32)")
    base = fitted(either(srcBaseAddr, srcBaseOffset), 32, "Gather's srcBaseAddr")
    extent, size = either(count, mask), dtype.itemsize
    if repeatTime is None and not core.soc.register_based:
        lanes = _counted_by_masks(core, size, extent)
    else:
        lanes = select_lanes(core, "Gather", size, extent, repeatTime)
        if lanes is None:
            check_addresses(core, "Gather", dst, src, srcOffset)
        elif repeatTime is not None and core.soc.register_based and core.registers.mask.counter:
            within(core, lanes.repeats, 1, 255, "the number of Gather's repeats", "use the count form")
        elif repeatTime is not None and not has_bits(extent) and not core.registers.mask.counter:
            # Unlike other calls, it puts a length in the mask register on a chip with registers too.
            core.registers.set_mask(length_mask(as_int(extent, "mask"), REPEAT // min(size, 4)))
    if lanes is None:
        return
    out = operand(core, "Gather's dst", dst, lanes, 1, fitted(dstRepStride, 16, "Gather's dstRepStride"))
    table = operand(core, "Gather's srcOffset", srcOffset, lanes)
    reads = [elements(core, "Gather's src", src, _indices(core, table, base, dtype)), table]
    repeat = lanes.positions()[0]
    check_order(core, "Gather", out, repeat, table, repeat)
    if not core.dry and check_order(core, "Gather", out, repeat, reads[0], repeat):
        note_in_place(core, "Gather", "src", out, reads[0].span)

    def compute(source: np.ndarray, offsets: np.ndarray, result: np.ndarray) -> None:
        result[...] = source

    def flow(taints: Arrays, values: Values, results: Arrays) -> None:
        if values is not None:
            results[0][...] = taints[0]
        mark(results[0], taints[1] != 0)

    cost = Cost("Gather", dtype, lanes.repeats)
    core.execute(
        Instruction(
            "Gather", V, reads, [out], compute, cost, flow=flow, exact=compute if is_float(dtype) else None
        )
    )


def _counted_by_masks(core: Core, size: int, count: Extent) -> Lanes | None:
    """Without registers, the count form is one masked call for the whole repeats and one for the rest."""
    if lanes := counted_lanes(core, "Gather", size, count):
        advice = "the count form issues at most 255 whole repeats: split the call"
        within(core, lanes.total, 0, 256 * lanes.per_repeat - 1, "Gather's count", advice)
        if lanes.total > 1:
            require_normal_mode(core, "Gather")
        last = lanes.total % lanes.per_repeat or lanes.per_repeat
        core.registers.set_mask(length_mask(last, lanes.per_repeat, core.registers.mask.counter))
    return lanes


def _indices(core: Core, table: UbOperand, base: int, dtype: np.dtype) -> np.ndarray:
    """The elements of src that Gather reads. A dry run lets the one at the base stand for them."""
    if not table.is_defined():
        Unknown(0, table.origin("Gather", core.site())).use("is used as an offset of Gather")
    if core.dry:
        core.report("unchecked", "Gather's offsets are values, and a dry run has none: they were not checked")
        return np.array([base // dtype.itemsize])
    given = np.where(table.taint(), 0, table.load())
    if core.soc.register_based and dtype.itemsize < 4:
        reach = 2**16 * dtype.itemsize
        advice = f"{core.soc.name} keeps 16 bits of the index of a {dtype}: put the rest in srcBaseAddr"
        within(core, int(given.max()), 0, reach - 1, "Gather's largest offset", advice)
        given %= reach
    offsets = (given + np.uint32(base)).view(np.int32).astype(np.int64)
    if (odd := np.flatnonzero(offsets % dtype.itemsize)).size:
        core.report(
            "misaligned",
            f"Gather's offset {odd[0]} points at byte {offsets[odd[0]]} of src, inside an element of {dtype}\n"
            f"offsets are in bytes: multiply indices by {dtype.itemsize}",
        )
    return offsets // dtype.itemsize


@lacking("the deprecated GatherMask with no reduceMode", "src1 patternMode")
def GatherMask(
    dst: LocalTensor,
    src0: LocalTensor,
    src1Pattern: LocalTensor | int,
    reduceMode: bool,
    mask: Any = None,
    gatherMaskParams: GatherMaskParams | tuple[int, ...] | None = None,
    rsvdCnt: Any = None,
    *,
    mode: GatherMaskMode | None = None,
) -> Any:
    """Pack the elements of src0 whose pattern bit is set into dst, and return their number (`rsvdCnt` in C++).

    The pattern is a tensor of bits, or 1 to 7: the even or the odd elements, the first to fourth of every four,
    or all. A repeat has 256 B, or with `reduceMode` it has `mask` elements.
    """
    core = current_core()
    if gatherMaskParams is None:
        if not any(isinstance(given, GatherMaskParams | tuple | list) for given in (reduceMode, mask)):
            raise TypeError("write GatherMask(dst, src0, src1Pattern, reduceMode, mask, gatherMaskParams)")
        not_modelled("the deprecated GatherMask with no reduceMode")
    dtype = common_type(core, "GatherMask", True, dst, src0)
    block_stride, repeats, repeat_stride, pattern_stride = GatherMaskParams.of(gatherMaskParams).values
    mask = fitted(mask, 32, "GatherMask's mask")
    _leave_mask(core, dtype, src1Pattern, mask)
    shape = (repeats, mask if reduceMode else REPEAT // dtype.itemsize)
    if 0 in shape:
        no_work(core, "GatherMask", "a mask of 0" if repeats else "repeatTimes 0")
        check_addresses(core, "GatherMask", dst, src0)
        return 0
    offsets = row_offsets(core, "GatherMask's src0", shape, dtype.itemsize, (block_stride, repeat_stride))
    cost = Cost("GatherMask", dtype, repeats * Lanes.counted(REPEAT // dtype.itemsize, shape[1]).repeats)
    if isinstance(src1Pattern, LocalTensor):
        return _by_tensor(core, dst, src0, src1Pattern, offsets, pattern_stride, cost)
    if not within(core, as_int(src1Pattern, "src1Pattern"), 1, 7, "GatherMask's src1Pattern"):
        core.stop()
    period, first = _PATTERNS[src1Pattern]
    keep = np.broadcast_to(np.arange(shape[1]) % period == first, shape)
    return _pack(core, dst, [elements(core, "GatherMask's src0", src0, offsets)], keep, None, cost)


def _leave_mask(core: Core, dtype: np.dtype, pattern: LocalTensor | int, mask: int) -> None:
    """GatherMask's effect on the mask register: its own `mask` in normal mode, or with registers its pattern."""
    registers = core.registers
    if not core.soc.register_based:
        registers.mask = Mask(False, mask)
    elif not isinstance(pattern, LocalTensor) and pattern in range(1, 7) and dtype.itemsize > 1:
        period, first = _PATTERNS[pattern]
        bits = sum(1 << lane for lane in range(first, REPEAT // dtype.itemsize, period))
        registers.mask = Mask(registers.mask.counter, bits)


def _by_tensor(
    core: Core,
    dst: LocalTensor,
    src0: LocalTensor,
    pattern: LocalTensor,
    offsets: np.ndarray,
    stride: int,
    cost: Cost,
) -> Any:
    repeats, length = offsets.shape
    if pattern.dtype != np.dtype(f"u{src0.dtype.itemsize}"):
        message = (
            f"GatherMask on {src0.dtype} takes a uint{8 * src0.dtype.itemsize} pattern, not {pattern.dtype}"
        )
        core.fail("unsupported", f"{message}\npass it through ReinterpretCast")
    what = "GatherMask's src1Pattern"
    table = elements(
        core, what, pattern, row_offsets(core, what, (repeats, -(-length // 8)), 1, (1, stride)), U8
    )
    reads = [elements(core, "GatherMask's src0", src0, offsets), table]

    def bits(packed: np.ndarray) -> np.ndarray:
        return np.unpackbits(packed.reshape(repeats, -1), axis=1, count=length, bitorder="little").view(bool)

    unsure = np.logical_or.accumulate(bits(table.taint()).ravel())
    origin = table.origin("GatherMask", core.site()) if unsure[-1] else None
    if core.dry:
        core.report("unchecked", "how much GatherMask writes depends on values, and a dry run has none")
        room = max((dst.buffer.end - dst.address) // dst.dtype.itemsize, 1)
        out = elements(core, "GatherMask's dst", dst, min(offsets.size, room))
        core.execute(
            Instruction("GatherMask", V, reads, [out], lambda *arrays: None, cost, flow=lambda *planes: None)
        )
        return Unknown(None, origin)
    kept = _pack(core, dst, reads, bits(table.load()), unsure, cost)
    return Unknown(kept, origin) if origin else kept


def _pack(
    core: Core,
    dst: LocalTensor,
    reads: list[UbOperand],
    keep: np.ndarray,
    unsure: np.ndarray | None,
    cost: Cost,
) -> int:
    """Move the kept elements. From the first undefined pattern bit on, which `unsure` marks, they are undefined."""
    chosen = np.flatnonzero(keep)
    writes = [elements(core, "GatherMask's dst", dst, chosen.size)] if chosen.size else []
    for out in writes:
        check_order(
            core, "GatherMask", out, chosen // keep.shape[1], reads[0], np.arange(keep.size) // keep.shape[1]
        )

    def compute(source: np.ndarray, *rest: np.ndarray) -> None:
        if writes:
            rest[-1][...] = source[chosen]

    def flow(taints: Arrays, values: Values, results: Arrays) -> None:
        results[0][...] = taints[0][chosen]
        if unsure is not None:
            mark(results[0], unsure[chosen])

    exact = compute if is_float(dst.dtype) else None
    core.execute(Instruction("GatherMask", V, reads, writes, compute, cost, flow=flow, exact=exact))
    return chosen.size
