"""Scatter and Gatherb: a table of byte offsets says where elements go, or where blocks come from."""

from __future__ import annotations

import numpy as np

from npusim.ascendc.decode.arguments import fitted, no_work
from npusim.ascendc.decode.lanes import Extent, Lanes, operand, select_lanes
from npusim.ascendc.types.structs import Field, Reserved, Struct
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.ascendc.vector.common import Arrays, Values, check_apart, check_order, common_type, elements
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import V
from npusim.numerics.dtypes import is_float

_BLOCKS = 8
#: The elements that Scatter can reach when its index has 16 bits, as it has for 8-bit and 16-bit types.
_SHORT_INDEX = 2**16


class GatherRepeatParams(Struct):
    """Start-to-start strides of Gatherb's dst, in 32 B blocks."""

    __slots__ = ()
    dstBlkStride: Field = Field(8, default=1)
    dstRepStride: Field = Field(16, default=8)
    blockNumber: Field = Reserved(32, default=8)
    src0BlkStride: Field = Reserved(8, default=1)
    src1BlkStride: Field = Reserved(8, default=1)
    src0RepStride: Field = Reserved(8, default=8)
    src1RepStride: Field = Reserved(8, default=8)
    repeatStrideMode: Field = Reserved(1)
    strideSizeMode: Field = Reserved(1)


def _check_table(core: Core, what: str, table: LocalTensor) -> None:
    if local(table, what).dtype != np.uint32:
        message = f"{what} is uint32, not {table.dtype}"
        core.fail("unsupported", f"{message}\nfor int32 offsets, pass ReinterpretCast(np.uint32)")


def _offsets(core: Core, name: str, table: UbOperand, base: int, unit: int) -> np.ndarray | None:
    """The table plus `base`, in units of `unit` bytes. None in a dry run."""
    if not table.is_defined():
        Unknown(0, table.origin(name, core.site())).use(f"is used as an offset of {name}")
    if core.dry:
        core.report(
            "unchecked", f"{name}'s offsets are values, and a dry run has none: they were not checked"
        )
        return None
    offsets = np.where(table.taint(), 0, table.load()).astype(np.int64) + base
    if (odd := np.flatnonzero(offsets % unit)).size:
        core.report(
            "misaligned",
            f"{name}'s offset {odd[0]} points at byte {offsets[odd[0]]}, which is no multiple of {unit}\n"
            f"offsets are in bytes: multiply indices by {unit}",
        )
    return offsets // unit


def _copy(source: np.ndarray, offsets: np.ndarray, result: np.ndarray) -> None:
    result[...] = source


def _follow(taints: Arrays, values: Values, results: Arrays) -> None:
    if values is not None:  # a dry run cannot tell which element goes where
        results[0][...] = taints[0]


def _execute(core: Core, name: str, reads: list[UbOperand], out: UbOperand, cost: Cost) -> None:
    exact = _copy if is_float(out.dtype) else None
    core.execute(Instruction(name, V, reads, [out], _copy, cost, flow=_follow, exact=exact))


def Scatter(
    dst: LocalTensor,
    src: LocalTensor,
    dstOffset: LocalTensor,
    dstBaseAddr: int,
    count: Extent = None,
    repeatTime: int | None = None,
    srcRepStride: int = 8,
    *,
    mask: Extent = None,
) -> None:
    """The element that starts `dstBaseAddr + dstOffset[i]` bytes into dst = src[i]. No two offsets may be equal."""
    core = current_core()
    dtype = common_type(core, "Scatter", repeatTime is None, dst, src)
    _check_table(core, "Scatter's dstOffset", dstOffset)
    base = fitted(dstBaseAddr, 32, "Scatter's dstBaseAddr")
    lanes = select_lanes(core, "Scatter", dtype.itemsize, count if mask is None else mask, repeatTime)
    if lanes is None:
        return
    source = operand(core, "Scatter's src", src, lanes, 1, fitted(srcRepStride, 8, "Scatter's srcRepStride"))
    table = operand(core, "Scatter's dstOffset", dstOffset, lanes)
    indices = _offsets(core, "Scatter", table, base, dtype.itemsize)
    if indices is None:  # any element from the base on may be written
        start = dst[base // dtype.itemsize]
        out = elements(
            core,
            "Scatter's dst",
            start,
            max((dst.buffer.end - start.address) // dtype.itemsize, 1),
            align=dtype.itemsize,
        )
    else:
        _check_targets(core, indices, base // dtype.itemsize, dtype)
        out, repeat = elements(core, "Scatter's dst", dst, indices), lanes.positions()[0]
        for read in (source, table):
            check_order(core, "Scatter", out, repeat, read, repeat)
    _execute(core, "Scatter", [source, table], out, Cost("Scatter", dtype, lanes.repeats))


def _check_targets(core: Core, indices: np.ndarray, base: int, dtype: np.dtype) -> None:
    if dtype.itemsize <= 2 and (far := np.flatnonzero(indices - base >= _SHORT_INDEX)).size:
        core.fail(
            "out-of-range",
            f"Scatter's offset {far[0]} is {(indices[far[0]] - base) * dtype.itemsize}, but for {dtype} offsets "
            f"stay below {_SHORT_INDEX * dtype.itemsize}\nstart from a later slice of dst",
        )
    order = np.argsort(indices, kind="stable")
    if (twice := np.flatnonzero(np.diff(indices[order]) == 0)).size:
        first, second = order[twice[0] : twice[0] + 2]
        core.report(
            "overlap",
            f"Scatter's offsets {first} and {second} both name element {indices[first]} of dst\n"
            "the manual leaves the result open: give each element a place of its own",
        )


def Gatherb(
    dst: LocalTensor,
    src: LocalTensor,
    offset: LocalTensor,
    repeatTime: int,
    repeatParams: GatherRepeatParams | tuple[int, ...] | None = None,
) -> None:
    """Block i of dst = the 32 B that start `offset[i]` bytes into src. A repeat has 8 blocks."""
    core = current_core()
    dtype = common_type(core, "Gatherb", True, dst, src)
    _check_table(core, "Gatherb's offset", offset)
    repeats = fitted(repeatTime, 8, "Gatherb's repeatTime")
    if not repeats:
        no_work(core, "Gatherb", "repeatTime 0")
        return
    block_stride, repeat_stride = GatherRepeatParams.of(repeatParams).values
    if not block_stride and core.soc.register_based:
        core.report("overlap", "Gatherb with a dst block stride of 0 writes its blocks over each other")
    per_block = BLOCK // dtype.itemsize
    lanes = Lanes.counted(_BLOCKS * per_block, repeats * _BLOCKS * per_block)
    out = operand(core, "Gatherb's dst", dst, lanes, block_stride or 1, repeat_stride)
    table = elements(core, "Gatherb's offset", offset, repeats * _BLOCKS)
    blocks = _offsets(core, "Gatherb", table, 0, BLOCK)
    which = 1 if blocks is None else blocks[:, None] * per_block + np.arange(per_block)
    source = elements(core, "Gatherb's src", src, which)
    if blocks is not None:
        check_apart(core, "Gatherb", out, source)
    _execute(core, "Gatherb", [source, table], out, Cost("Copy", dtype, repeats))
