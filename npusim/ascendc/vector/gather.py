"""Gather and GatherMask: which elements they read, or how many they write, depends on data."""

from __future__ import annotations

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, fitted, no_work, within
from npusim.ascendc.decode.lanes import REPEAT, Extent, Lanes, operand, select_lanes
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.ascendc.vector.common import Arrays, Values, check_order, common_type, elements, row_offsets
from npusim.ascendc.vector.params import GatherMaskParams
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
    srcBaseAddr: int,
    count: Extent = None,
    repeatTime: int | None = None,
    dstRepStride: int = 8,
    *,
    mask: Extent = None,
) -> None:
    """dst[i] = the element that starts `srcBaseAddr + srcOffset[i]` bytes into src. srcOffset is uint32."""
    core = current_core()
    dtype = common_type(core, "Gather", repeatTime is None, dst, src)
    if local(srcOffset, "Gather's srcOffset").dtype != np.uint32:
        message = f"Gather's srcOffset is uint32, not {srcOffset.dtype}"
        core.fail("unsupported", f"{message}\nfor int32 offsets, pass ReinterpretCast(np.uint32)")
    base = fitted(srcBaseAddr, 32, "Gather's srcBaseAddr")
    lanes = select_lanes(core, "Gather", dtype.itemsize, count if mask is None else mask, repeatTime)
    if lanes is None:
        return
    if repeatTime is None and not core.soc.register_based:
        advice = "the count form issues at most 255 whole repeats: split the call"
        within(core, lanes.total, 0, 256 * lanes.per_repeat - 1, "Gather's count", advice)
    out = operand(core, "Gather's dst", dst, lanes, 1, fitted(dstRepStride, 16, "Gather's dstRepStride"))
    table = operand(core, "Gather's srcOffset", srcOffset, lanes)
    reads = [elements(core, "Gather's src", src, _indices(core, table, base, dtype)), table]
    repeat = lanes.positions()[0]
    for source in reads[core.dry :]:
        check_order(core, "Gather", out, repeat, source, repeat)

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


def _indices(core: Core, table: UbOperand, base: int, dtype: np.dtype) -> np.ndarray:
    """The elements of src that Gather reads. A dry run lets the one at the base stand for them."""
    if not table.is_defined():
        Unknown(0, table.origin("Gather", core.site())).use("is used as an offset of Gather")
    if core.dry:
        core.report("unchecked", "Gather's offsets are values, and a dry run has none: they were not checked")
        return np.array([base // dtype.itemsize])
    offsets = (np.where(table.taint(), 0, table.load()) + np.uint32(base)).view(np.int32).astype(np.int64)
    if (odd := np.flatnonzero(offsets % dtype.itemsize)).size:
        core.report(
            "misaligned",
            f"Gather's offset {odd[0]} points at byte {offsets[odd[0]]} of src, inside an element of {dtype}\n"
            f"offsets are in bytes: multiply indices by {dtype.itemsize}",
        )
    return offsets // dtype.itemsize


def GatherMask(
    dst: LocalTensor,
    src0: LocalTensor,
    src1Pattern: LocalTensor | int,
    reduceMode: bool,
    mask: int,
    gatherMaskParams: GatherMaskParams | tuple[int, ...],
    rsvdCnt: Any = None,
) -> Any:
    """Pack the elements of src0 whose pattern bit is set into dst, and return their number (`rsvdCnt` in C++).

    The pattern is a tensor of bits, or 1 to 7: the even or the odd elements, the first to fourth of every four,
    or all. A repeat has 256 B, or with `reduceMode` it has `mask` elements.
    """
    core = current_core()
    dtype = common_type(core, "GatherMask", True, dst, src0)
    block_stride, repeats, repeat_stride, pattern_stride = GatherMaskParams.of(gatherMaskParams).values
    mask = fitted(mask, 32, "GatherMask's mask")
    core.registers.mask = Mask(False, core.registers.mask.bits if core.soc.register_based else mask)
    shape = (repeats, mask if reduceMode else REPEAT // dtype.itemsize)
    if 0 in shape:
        no_work(core, "GatherMask", "a mask of 0" if repeats else "repeatTimes 0")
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
