"""Vector addressing: which lanes a call works on, and where each lies in UB.

A repeat covers 8 blocks of 32 B. Lane j of repeat r of an operand with E elements a block is at block
r * repStride + (j // E) * blkStride, element j % E.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from npusim.ascendc.decode.arguments import as_int, fitted, no_work, within
from npusim.ascendc.types.tensors import LocalTensor
from npusim.machine.core import Core
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.registers import FULL_MASK, Mask

REPEAT = 256
_WORD = (1 << 64) - 1

#: A count, a number of lanes, or the lanes' bits as [low word, high word].
Extent = int | Sequence[int] | None


class Lanes(NamedTuple):
    """The first `total` lanes in a row; or, with `bits`, those lanes of each of `repeats` repeats."""

    per_repeat: int
    repeats: int
    total: int
    bits: int | None = None

    @staticmethod
    def counted(per_repeat: int, count: int) -> Lanes:
        return Lanes(per_repeat, -(-count // per_repeat), count)

    @staticmethod
    def masked(per_repeat: int, repeats: int, bits: int) -> Lanes:
        every = (1 << per_repeat) - 1
        bits &= every
        return Lanes(per_repeat, repeats, repeats * bits.bit_count(), None if bits == every else bits)

    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """The repeat and the lane of each active element, in order. Operands list their elements in this order."""
        if self.bits is None:
            return np.divmod(np.arange(self.total), self.per_repeat)
        lanes = [lane for lane in range(self.per_repeat) if self.bits >> lane & 1]
        return np.repeat(np.arange(self.repeats), len(lanes)), np.tile(
            np.array(lanes, np.int64), self.repeats
        )


def mask_bits(core: Core, mask: Extent, per_repeat: int) -> int:
    """What a mask argument puts in the mask register."""
    if isinstance(mask, Sequence | np.ndarray):
        low, high = (*(fitted(word, 64, "a mask word") for word in mask), 0)[:2]
        bits = high << 64 | low
        if bits >> per_repeat and not core.registers.mask.counter:
            message = f"the mask has bits set beyond the {per_repeat} lanes of a repeat: they are ignored"
            core.report("portability", message)
        return bits
    count = as_int(mask, "mask")
    if not within(core, count, 0, _WORD, "mask"):
        core.stop()
    if core.registers.mask.counter:
        return count
    if count > per_repeat:
        advice = "the device takes it as a full repeat; use the count form, or more repeats"
        core.report("portability", f"mask = {count}, but a repeat has {per_repeat} lanes\n{advice}")
    return (1 << min(count, per_repeat)) - 1


def select_lanes(
    core: Core, name: str, itemsize: int, extent: Extent, repeatTime: int | None, isSetMask: bool = True
) -> Lanes | None:
    """The lanes of one call, in any of its forms, and the call's effect on the mask register.

    `repeatTime` is None in the count form, and `itemsize` is that of the widest operand. None means no work.
    """
    registers, per_repeat = core.registers, REPEAT // itemsize
    if repeatTime is None and (isSetMask or core.soc.register_based):  # those chips always take the count
        count = as_int(extent, f"{name}'s count")
        if not within(core, count, 0, 2**31 - 1, f"{name}'s count"):
            core.stop()
        if core.soc.count_form_resets_mask:
            registers.mask = FULL_MASK
        if not count:
            no_work(core, name, "a count of 0")
        return Lanes.counted(per_repeat, count) if count else None
    advice = "split the call, or use the count form, which has no such limit"
    repeats = 1 if repeatTime is None else fitted(repeatTime, 8, f"{name}'s repeatTime", advice)
    if isSetMask:
        registers.mask = Mask(registers.mask.counter, mask_bits(core, extent, per_repeat))
    counter, bits = registers.mask
    lanes = (
        Lanes.counted(per_repeat, bits & 0xFFFFFFFF) if counter else Lanes.masked(per_repeat, repeats, bits)
    )
    if not lanes.total:
        no_work(core, name, "repeatTime 0" if not repeats and not counter else "a mask of 0")
    return lanes if lanes.total else None


def operand(
    core: Core, what: str, tensor: LocalTensor, lanes: Lanes, blkStride: int = 1, repStride: int | None = None
) -> UbOperand:
    """The active lanes of one tensor, as a flat operand. Without `repStride` the repeats follow each other."""
    size = tensor.dtype.itemsize
    packed = lanes.per_repeat * size // BLOCK
    strides = (blkStride, packed if repStride is None else repStride)
    offsets: Any = None
    if lanes.bits is not None or strides != (1, packed):
        if lanes.total * size > 8 * core.ub.size:  # far too much to list: judge it by its reach alone
            UbOperand(core, what, tensor.buffer, tensor.address, tensor.dtype, lanes.total)
        offsets = _offsets(lanes, size, *strides)
    return UbOperand(
        core, what, tensor.buffer, tensor.address, tensor.dtype, lanes.total, offsets=offsets, strides=strides
    )


@lru_cache(maxsize=64)
def _offsets(lanes: Lanes, itemsize: int, blkStride: int, repStride: int) -> np.ndarray | None:
    """The element offset of each active lane, or None if they simply lie in a row."""
    repeat, lane = lanes.positions()
    per_block = BLOCK // itemsize
    offsets = (repeat * repStride + lane // per_block * blkStride) * per_block + lane % per_block
    offsets.flags.writeable = False
    return None if np.array_equal(offsets, np.arange(len(offsets))) else offsets
