"""Instructions that fill registers or move their lanes, and compute nothing. Most take masks as data too."""

from functools import cache
from typing import Any, TypeVar

import numpy as np

from npusim.ascendc.regbase.engine.lanes import BITS, WIDTH, Lanes, lanes_of
from npusim.ascendc.regbase.engine.operations import Choice, Lanewise, Mark, Shuffle
from npusim.ascendc.regbase.enums import (
    GatherMaskMode,
    HighLowPart,
    IndexOrder,
    MaskMergeMode,
    SpecialPurposeReg,
)
from npusim.ascendc.regbase.masks import FREE, byte_range, mask_logic
from npusim.ascendc.regbase.recorder import Recorder, element_of, recording
from npusim.ascendc.regbase.registers import (
    MaskReg,
    RegTensor,
    describe,
    lanes_in,
    mask_in,
    register_lanes,
    require_type,
    unsupported,
)
from npusim.machine.instruction import Cost
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import F64, UNSIGNED, dtype_name, is_float

R = TypeVar("R", RegTensor, MaskReg)


def cost_of(name: str, lanes: Lanes) -> Cost:
    return FREE if lanes is BITS else Cost(name, lanes.dtype, lanes.rows)


def _lanes(name: str, *registers: Any) -> Lanes:
    """Of registers of one type, or of masks."""
    if type(registers[0]) is MaskReg:
        return next(mask.lanes for mask in [mask_in(name, register) for register in registers])
    return lanes_in(name, *registers)


@cache
def _choice(name: str, lanes: Lanes, shown: bool = True) -> Choice:
    return Choice(name, lanes, cost_of(name, lanes) if shown else None)


@cache
def _giving(name: str, lanes: Lanes) -> Mark:
    return Mark(name, [lanes], cost_of(name, lanes))


def _give(recorder: Recorder, name: str, dst: Any, rows: tuple[int, ...]) -> None:
    recorder.assign(dst, rows)
    recorder.emit(_giving(name, dst.lanes), rows)


def merge(recorder: Recorder, name: str, dst: RegTensor, old: tuple[int, ...], mask: MaskReg) -> None:
    """Put the `old` contents back into the inactive lanes of `dst`."""
    recorder.emit(
        _choice(name, dst.lanes, False), (*recorder.rows(name, dst), *old, *recorder.rows(name, mask)), [dst]
    )


def Select(dstReg: R, srcReg0: R, srcReg1: R, mask: MaskReg) -> None:
    """Each lane from src0 where the mask is set, else from src1."""
    recorder, lanes = recording("Select"), _lanes("Select", dstReg, srcReg0, srcReg1)
    recorder.emit(
        _choice("Select", lanes), recorder.rows("Select", srcReg0, srcReg1, mask_in("Select", mask)), [dstReg]
    )


def Move(
    dstReg: R, srcReg: R, mask: MaskReg | None = None, *, mode: MaskMergeMode = MaskMergeMode.MERGING
) -> None:
    """dst = src. Under a mask, a register keeps its other lanes, and a mask's other bits become 0."""
    recorder, lanes = recording("Move"), _lanes("Move", dstReg, srcReg)
    if mask is None:
        _give(recorder, "Move", dstReg, recorder.rows("Move", srcReg))
    elif isinstance(dstReg, MaskReg):
        mask_logic("Move", dstReg, srcReg, mask)
    elif mode != MaskMergeMode.MERGING:
        unsupported("Reg.Move has only MaskMergeMode.MERGING")
    else:
        recorder.emit(
            _choice("Move", lanes), recorder.rows("Move", srcReg, dstReg, mask_in("Move", mask)), [dstReg]
        )


def Duplicate(
    dstReg: RegTensor,
    scalarValue: Any,
    mask: MaskReg | None = None,
    *,
    pos: HighLowPart = HighLowPart.LOWEST,
    mode: MaskMergeMode = MaskMergeMode.ZEROING,
) -> None:
    """A scalar in every active lane. From a register it is the first lane, or with `pos` the last."""
    name = "Duplicate"
    recorder, lanes = recording(name), lanes_in(name, dstReg)
    if type(scalarValue) is RegTensor:
        first = recorder.emit(
            _spreading(lanes_in(name, dstReg, scalarValue), bool(pos)), recorder.rows(name, scalarValue)
        )
        rows = tuple(range(first, first + lanes.rows))
    else:
        rows = recorder.scalar(lanes, scalarValue)
    if mask is None:
        _give(recorder, name, dstReg, rows)
    else:
        others = recorder.rows(name, dstReg) if mode == MaskMergeMode.MERGING else recorder.zeros(lanes.rows)
        recorder.emit(
            _choice(name, lanes), (*rows, *others, *recorder.rows(name, mask_in(name, mask))), [dstReg]
        )


@cache
def _spreading(lanes: Lanes, last: bool) -> Shuffle:
    return Shuffle("Duplicate", [lanes], [lanes], np.full(lanes.count, (lanes.count - 1) * last), None)


def Arange(dstReg: RegTensor, scalarValue: Any, *, order: IndexOrder = IndexOrder.INCREASE_ORDER) -> None:
    """scalar, scalar + 1 and so on; with DECREASE_ORDER the same lanes backwards. Integers wrap."""
    recorder, lanes = recording("Arange"), lanes_in("Arange", dstReg)
    require_type("Arange", lanes, "int8 int16 int32 int64 float16 float32")
    steps = np.arange(lanes.count)[:: -1 if order == IndexOrder.DECREASE_ORDER else 1]

    def ramp(start: Any) -> np.ndarray:
        return round_to(steps + start.astype(F64 if is_float(lanes.dtype) else np.int64), lanes.dtype)

    _give(
        recorder,
        "Arange",
        dstReg,
        recorder.filled(lanes, Unknown.apply(ramp, element_of(scalarValue, lanes.dtype))),
    )


@cache
def interleaving(name: str, lanes: Lanes, cost: Cost | None) -> Shuffle:
    return Shuffle(name, [lanes] * 2, [lanes] * 2, np.arange(2 * lanes.count).reshape(2, -1).T.ravel(), cost)


@cache
def deinterleaving(name: str, lanes: Lanes, cost: Cost | None) -> Shuffle:
    return Shuffle(name, [lanes] * 2, [lanes] * 2, np.arange(2 * lanes.count).reshape(-1, 2).T.ravel(), cost)


def _weave(name: str, shuffle: Any, arguments: tuple[Any, ...]) -> None:
    recorder, (*dtype, dst0, dst1, src0, src1) = recording(name), arguments
    lanes = _lanes(name, dst0, dst1, src0, src1)
    cost = cost_of(name, lanes)
    if lanes is BITS:
        if len(dtype) != 1:
            raise TypeError(f"Reg.{name} on masks takes the lanes' dtype first")
        lanes = lanes_of(UNSIGNED[register_lanes(dtype[0]).pitch])
    recorder.emit(
        shuffle(name, lanes, cost._replace(repeats=2 * cost.repeats)),
        recorder.rows(name, src0, src1),
        [dst0, dst1],
    )


def Interleave(*arguments: Any) -> None:
    """`([dtype,] dst0, dst1, src0, src1)`: src0[0], src1[0], src0[1]... fill dst0, then dst1. Masks need the dtype."""
    _weave("Interleave", interleaving, arguments)


def DeInterleave(*arguments: Any) -> None:
    """`([dtype,] dst0, dst1, src0, src1)`: the even lanes of both sources go to dst0, the odd ones to dst1."""
    _weave("DeInterleave", deinterleaving, arguments)


def Pack(dstReg: R, srcReg: R, *, part: HighLowPart = HighLowPart.LOWEST) -> None:
    """The low half of each lane, or a mask's even bits, into one half of dst. The other half becomes 0."""
    recorder = recording("Pack")
    narrow, wide = _narrow_and_wide("Pack", dstReg, srcReg)
    if wide.rows == 2:
        _give(recorder, "Pack", dstReg, recorder.rows("Pack", srcReg)[:1])
    else:
        recorder.emit(_packing(narrow, bool(part)), recorder.rows("Pack", srcReg), [dstReg])


@cache
def _packing(narrow: Lanes, high: bool) -> Shuffle:
    halves = [np.arange(0, narrow.count, 2), np.full(narrow.count // 2, -1)]
    return Shuffle(
        "Pack", [narrow], [narrow], np.concatenate(halves[:: -1 if high else 1]), cost_of("Pack", narrow)
    )


def UnPack(dstReg: R, srcReg: R, *, part: HighLowPart = HighLowPart.LOWEST) -> None:
    """One half of src, with each lane widened to twice its size, or a 0 after each bit of a mask."""
    recorder: Recorder = recording("UnPack")
    narrow, wide = _narrow_and_wide("UnPack", srcReg, dstReg)
    rows: tuple[int, ...] = recorder.rows("UnPack", srcReg)
    if wide.rows == 1:
        rows = (recorder.emit(_unpacking(narrow, bool(part)), rows, [dstReg] * (narrow is BITS)),)
    if narrow is not BITS:
        recorder.emit(_widening(narrow, wide), (*rows, byte_range(recorder)), [dstReg])


@cache
def _unpacking(narrow: Lanes, high: bool) -> Shuffle:
    lane = np.arange(narrow.count)
    picks = np.where(lane % 2, -1, lane // 2 + high * narrow.count // 2)
    return Shuffle("UnPack", [narrow], [narrow], picks, FREE if narrow is BITS else None)


@cache
def _widening(narrow: Lanes, wide: Lanes) -> Lanewise:
    source = Lanes(narrow.dtype, wide.count, WIDTH // wide.count)
    return Lanewise(
        "UnPack", [source], [wide], lambda x, out: np.copyto(out, x, "unsafe"), cost_of("UnPack", wide)
    )


def _narrow_and_wide(name: str, narrow: Any, wide: Any) -> tuple[Lanes, Lanes]:
    if type(narrow) is MaskReg:
        return BITS, _lanes(name, narrow, wide)
    lanes = lanes_in(name, narrow), lanes_in(name, wide)
    if (
        any(each.dtype.kind not in "iu" for each in lanes)
        or 2 * lanes[0].dtype.itemsize != lanes[1].dtype.itemsize
    ):
        unsupported(
            f"Reg.{name} is for an integer type and one twice as wide, not {' and '.join(map(describe, lanes))}"
        )
    return lanes


def Squeeze(
    dstReg: RegTensor,
    srcReg: RegTensor,
    mask: MaskReg,
    *,
    store: GatherMaskMode = GatherMaskMode.NO_STORE_REG,
) -> None:
    """The active lanes move to the front, and the rest become 0. STORE_REG adds their bytes to AR."""
    recorder, lanes = recording("Squeeze"), lanes_in("Squeeze", dstReg, srcReg)
    rows = recorder.rows("Squeeze", srcReg, mask_in("Squeeze", mask))
    recorder.emit(_squeezing(lanes), rows, [dstReg])
    if store == GatherMaskMode.STORE_REG:
        count = recorder.peek(rows[-1], lanes.mask, np.count_nonzero)
        recorder.just_squeezed = int(count) * lanes.pitch
        recorder.core.registers.squeezed += recorder.just_squeezed


@cache
def _squeezing(lanes: Lanes) -> Shuffle:
    if lanes.dtype.itemsize > 4 or lanes.dtype.names:
        unsupported(f"Reg.Squeeze does not take {dtype_name(lanes.dtype)}")

    def picks(bits: np.ndarray) -> np.ndarray:
        order = np.argsort(bits == 0, axis=1, kind="stable")
        return np.where(np.take_along_axis(bits, order, 1), order, -1)

    return Shuffle("Squeeze", [lanes, lanes.mask], [lanes], picks, cost_of("GatherMask", lanes))


def ClearSpr(*, spr: SpecialPurposeReg = SpecialPurposeReg.AR) -> None:
    """Set AR, Squeeze's count of bytes, to 0."""
    recorder = recording("ClearSpr")
    recorder.repeatable, recorder.core.registers.squeezed = False, 0
