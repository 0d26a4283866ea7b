"""Making masks, and logic on them."""

from functools import cache
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import fitted
from npusim.ascendc.regbase.engine.lanes import BITS, BYTES, WIDTH, Lanes, lanes_of
from npusim.ascendc.regbase.engine.operations import Lanewise, Mark, Shuffle, TestBits
from npusim.ascendc.regbase.enums import MaskPattern, RegTrait, RegTraitNumOne
from npusim.ascendc.regbase.recorder import Recorder, recording
from npusim.ascendc.regbase.registers import (
    MaskReg,
    RegTensor,
    lanes_in,
    mask_in,
    register_lanes,
    unsupported,
)
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.integers import CInt
from npusim.machine.instruction import Cost
from npusim.numerics.dtypes import U8

#: The time model gives the making of a mask no cycles: it issues beside the arithmetic.
FREE = Cost("free")


@cache
def _lanes_set(pitch: int, start: int, stop: int, step: int = 1) -> bytes:
    bits = np.zeros(WIDTH, U8)
    bits[start * pitch : stop * pitch : step * pitch] = 1
    return bits.tobytes()


def byte_range(recorder: Recorder, start: int = 0, stop: int = WIDTH) -> int:
    """The row of a mask with these bits set."""
    return recorder.constant(_lanes_set(1, start, stop))


@cache
def _making(name: str, lanes: Lanes) -> Mark:
    return Mark(name, [lanes.mask], FREE)


def _made(recorder: Recorder, name: str, lanes: Lanes, count: int, step: int = 1) -> MaskReg:
    mask, row = MaskReg(), recorder.constant(_lanes_set(lanes.pitch, 0, count, step))
    recorder.mask_ends[row] = count * lanes.pitch
    recorder.claim(mask.cells[0]).row = row
    recorder.emit(_making(name, lanes), (row,))
    return mask


def CreateMask(
    dtype: Any, *, mode: MaskPattern = MaskPattern.ALL, regTrait: RegTrait = RegTraitNumOne
) -> MaskReg:
    """A mask for lanes of `dtype`: all, none (ALLF), the first k (VLk), half (H) or quarter (Q), or M3, M4."""
    recorder, lanes = recording("CreateMask"), register_lanes(dtype, regTrait.REG_NUM)
    pattern = MaskPattern(mode).name
    counts = {"ALLF": 0, "H": lanes.count // 2, "Q": lanes.count // 4}
    count = (
        min(int(pattern[2:]), lanes.count) if pattern.startswith("VL") else counts.get(pattern, lanes.count)
    )
    return _made(recorder, "CreateMask", lanes, count, {"M3": 3, "M4": 4}.get(pattern, 1))


@cpp(updates="count")
def UpdateMask(dtype: Any, count: Any, *, regTrait: RegTrait = RegTraitNumOne) -> tuple[MaskReg, Any]:
    """A mask for the first `count` lanes, and `count` less one register's lanes, which stops at 0."""
    recorder, lanes = recording("UpdateMask"), register_lanes(dtype, regTrait.REG_NUM)
    left = int(fitted(count, 32, "UpdateMask's count", "UpdateMask lowers the count by itself"))
    active = min(left, lanes.count)
    return _made(recorder, "UpdateMask", lanes, active), (type(count) if isinstance(count, CInt) else int)(
        left - active
    )


def MoveMask(dtype: Any) -> MaskReg:
    """The mask that SetVectorMask has set, for lanes of 16 or 32 bits."""
    recorder, lanes = recording("MoveMask"), _of_16_or_32_bits("MoveMask", register_lanes(dtype))
    recorder.repeatable = False
    bits = recorder.core.registers.mask.bits
    mask, row = MaskReg(), recorder.constant(bytes(bits >> i // lanes.pitch & 1 for i in range(WIDTH)))
    recorder.assign(mask, [row])
    recorder.emit(_making("MoveMask", lanes), (row,))
    return mask


def _of_16_or_32_bits(name: str, lanes: Lanes) -> Lanes:
    if lanes.dtype.itemsize not in (2, 4) or lanes.rows != 1:
        unsupported(f"Reg.{name} takes types of 16 or 32 bits")
    return lanes


def MaskGenWithRegTensor(dst: MaskReg, srcReg: RegTensor, *, offset: int) -> None:
    """A mask from the bits of a register, one for each lane. `offset` says which 128 or 64 of them."""
    name = "MaskGenWithRegTensor"
    recorder, lanes = recording(name), _of_16_or_32_bits(name, lanes_in(name, srcReg))
    if not 0 <= offset < 8 * lanes.pitch:
        recorder.core.fail(
            "out-of-range", f"{name}'s offset = {offset} is outside its range, 0 to {8 * lanes.pitch - 1}"
        )
    bit_numbers = offset * lanes.count + np.arange(WIDTH) // lanes.pitch
    spread = recorder.emit(_spreading(lanes.pitch, int(offset)), recorder.rows(name, srcReg))
    unpack_bits(recorder, name, mask_in(name, dst), spread, bit_numbers, FREE)


@cache
def _spreading(pitch: int, offset: int) -> Shuffle:
    return Shuffle(
        "MaskGenWithRegTensor", [BYTES], [BYTES], (offset * WIDTH + np.arange(WIDTH)) // pitch // 8, None
    )


def unpack_bits(
    recorder: Recorder, name: str, dst: MaskReg, row: int, bit_numbers: np.ndarray, cost: Cost | None
) -> None:
    """Bit i of `dst` is bit `bit_numbers[i] % 8` of byte i of `row`."""
    chosen = recorder.constant((1 << bit_numbers % 8).astype(U8).tobytes())
    recorder.emit(_testing(name, cost), (row, chosen, byte_range(recorder)), [dst])


@cache
def _testing(name: str, cost: Cost | None) -> TestBits:
    return TestBits(name, BITS, cost)


def mask_logic(name: str, dst: MaskReg, *sources: Any) -> None:
    """And, Or, Xor, Not or Move on masks. The last source chooses the bits; the others become 0."""
    recorder = recording(name)
    recorder.emit(_logic(name), recorder.rows(name, *[mask_in(name, source) for source in sources]), [dst])


@cache
def _logic(name: str) -> Lanewise:
    function = np.positive if name == "Move" else getattr(np, f"logical_{name.lower()}")
    bits = lanes_of(U8) if name == "Move" else BITS
    sources = [bits] * (1 if name in ("Not", "Move") else 2)
    return Lanewise(name, sources, [bits], function, FREE, absorbing={"And": 0, "Or": 1}.get(name))
