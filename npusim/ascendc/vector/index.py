"""CreateVecIndex. Without registers, the scalar pipe stores the first elements and masked Adds count on."""

from __future__ import annotations

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.decode.lanes import (
    Extent,
    Lanes,
    check_addresses,
    counted_lanes,
    has_bits,
    length_mask,
    operand,
    select_lanes,
)
from npusim.ascendc.types.structs import DuplicateStrides
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.ascendc.vector.common import common_type, inner_event, require_normal_mode
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK
from npusim.machine.ordering.pipes import S, V
from npusim.machine.registers import Mask
from npusim.numerics.bitwise import saturate
from npusim.numerics.dtypes import F16, is_float

_NAME = "CreateVecIndex"


def CreateVecIndex(
    dst: LocalTensor,
    firstValue: Any,
    count: Extent = None,
    repeatTime: int | None = None,
    dstBlkStride: int = 1,
    dstRepStride: int = 8,
    *,
    mask: Extent = None,
) -> None:
    """Lane j of repeat r = firstValue + r * (lanes of a repeat) + j, built by the chip's own rounded additions."""
    core, extent = current_core(), count if mask is None else mask
    dtype = local(dst, "CreateVecIndex's dst").dtype
    strides = () if repeatTime is None else DuplicateStrides(dstBlkStride, dstRepStride).values
    first = (element(firstValue, dtype),)
    if not core.soc.register_based:
        _from_scalar_stores(core, dst, first, extent, repeatTime, strides)
    elif lanes := select_lanes(core, _NAME, dtype.itemsize, extent, repeatTime):
        core.execute(decoded(core, _decode, dst, lanes, strides, lanes.per_repeat, 0)[0], first)
    else:
        check_addresses(core, _NAME, dst)


def _from_scalar_stores(
    core: Core,
    dst: LocalTensor,
    first: tuple[Any],
    extent: Extent,
    repeatTime: int | None,
    strides: tuple[int, ...],
) -> None:
    size, before = dst.dtype.itemsize, core.registers.mask
    if repeatTime is None:
        lanes = counted_lanes(core, _NAME, size, extent)
    else:  # the first repeat is stored whatever the mode is, and even for a repeatTime of 0
        core.registers.mask = before._replace(counter=False)
        lanes = select_lanes(core, _NAME, size, extent, repeatTime or 1)
    given, core.registers.mask = core.registers.mask, before
    if lanes is None:
        return
    per_block = BLOCK // size
    seeds, stored = (
        (lanes.per_repeat, lanes.total // lanes.repeats) if has_bits(extent) else (per_block, per_block)
    )
    if repeatTime is not None:
        stored = min(stored, lanes.total // lanes.repeats)
    stores, *adds = decoded(core, _decode, dst, lanes, strides, seeds, stored)
    core.execute(stores, first)
    inner_event(core, _NAME, S, V)
    for instruction in adds:
        require_normal_mode(core, _NAME)
        core.execute(instruction, first)
        masked_repeats = repeatTime is not None and lanes.repeats > 1
        core.registers.set_mask(given if masked_repeats else _last_mask(lanes, per_block))
        if repeatTime is not None or lanes.repeats == 1 or not lanes.total % lanes.per_repeat:
            core.barrier(V)  # only the Adds of a tail after whole repeats has none after it


def _last_mask(lanes: Lanes, per_block: int) -> Mask:
    """The mask of the last Adds, which makes a block or a repeat from the one before."""
    step = lanes.per_repeat if lanes.repeats > 1 else per_block
    return length_mask(lanes.total % step or step, lanes.per_repeat)


def _decode(
    core: Core, dst: LocalTensor, lanes: Lanes, strides: tuple[int, ...], seeds: int, stored: int
) -> list[Instruction]:
    """The scalar pipe's stores of the first `stored` elements, then the vector pipe's work, as far as there is any.

    The first `seeds` lanes are firstValue plus their number. Later ones come from repeated additions.
    """
    dtype, saturating = common_type(core, _NAME, not strides, dst), core.rules.saturate
    out = operand(core, "CreateVecIndex's dst", dst, lanes, *strides)
    repeat, lane = lanes.positions()

    def part(pipe: int, chosen: np.ndarray, cost: Cost) -> Instruction:
        positions = repeat[chosen], lane[chosen]
        repeats = int(positions[0][-1]) + 1

        def compute(first: Any, result: np.ndarray) -> None:
            row = np.arange(seeds).astype(result.dtype) + first
            grid = _counting_on(_counting_on(row, lanes.per_repeat // seeds).ravel(), repeats)
            result[...] = grid[positions]
            if saturating and result.dtype == F16:
                saturate(result)

        writes = [out if chosen.all() else out.subset(chosen)]
        return Instruction(_NAME, pipe, (), writes, compute, cost, exact=compute if is_float(dtype) else None)

    by_scalar = np.arange(lanes.total) < stored
    parts = ((S, by_scalar, Cost("scalar", dtype)), (V, ~by_scalar, Cost(_NAME, dtype, lanes.repeats)))
    return [part(*each) for each in parts if each[1].any()]


def _counting_on(row: np.ndarray, rows: int) -> np.ndarray:
    """`rows` rows, each the one before plus its length."""
    steps = np.full((rows, row.size), row.size).astype(row.dtype)
    steps[0] = row
    return np.add.accumulate(steps, axis=0, dtype=row.dtype)
