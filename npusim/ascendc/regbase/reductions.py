"""Reductions within one register."""

from functools import cache, partial

import numpy as np

from npusim.ascendc.regbase.engine.lanes import WIDTH, Lanes
from npusim.ascendc.regbase.engine.operations import Lanewise, Reduction
from npusim.ascendc.regbase.enums import HistogramsBinType, HistogramsType, MaskMergeMode, PairReduce
from npusim.ascendc.regbase.masks import byte_range
from npusim.ascendc.regbase.rearranging import cost_of
from npusim.ascendc.regbase.recorder import recording
from npusim.ascendc.regbase.registers import (
    MaskReg,
    RegTensor,
    describe,
    lanes_in,
    mask_in,
    require_type,
    unsupported,
)
from npusim.ascendc.vector.params import ReduceType
from npusim.machine.memory.local import BLOCK
from npusim.numerics.compound import masked_extreme, masked_sum
from npusim.numerics.dtypes import F64, is_float
from npusim.numerics.rules import Rules

ZEROING = MaskMergeMode.ZEROING

_UP_TO_32 = "int16 uint16 int32 uint32 float16 float32"
#: Each one's types, and its name among the memory-based calls, by which the time model knows it.
_KINDS = {
    "Reduce": (f"{_UP_TO_32} int64 uint64", "WholeReduce"),
    "ReduceDataBlock": (_UP_TO_32, "BlockReduce"),
    "PairReduceElem": ("float16 float32", "PairReduce"),
}


def _reduce(name: str, kind: str, dst: RegTensor, src: RegTensor, mask: MaskReg, mode: MaskMergeMode) -> None:
    recorder = recording(name)
    if mode == MaskMergeMode.MERGING:
        unsupported(f"Reg.{name} has only MaskMergeMode.ZEROING")
    operation = _reduction(name, kind.title(), lanes_in(name, dst), lanes_in(name, src), recorder.core.rules)
    recorder.emit(operation, recorder.rows(name, src, mask_in(name, mask)), [dst])


@cache
def _reduction(name: str, kind: str, target: Lanes, source: Lanes, rules: Rules) -> Reduction:
    types, unit = _KINDS[name]
    require_type(name, source, types)
    groups = {"Reduce": 1, "ReduceDataBlock": WIDTH // BLOCK}.get(name, source.count // 2)
    widens = kind == "Sum" and source.dtype.kind in "iu" and source.pitch == 2
    if (
        widens and target.dtype == source.dtype and name == "ReduceDataBlock"
    ):  # its lanes are wide all the same
        target = Lanes(np.dtype(f"{source.dtype.kind}4"), WIDTH // 4, 4)
    if target.dtype != (f"{source.dtype.kind}4" if widens else source.dtype) or target.rows != source.rows:
        unsupported(f"Reg.{name} ({kind.upper()}) does not turn {describe(source)} into {describe(target)}")
    cost = cost_of(unit + kind, source)
    if kind == "Sum":
        exact = partial(masked_sum, F64, rules) if is_float(source.dtype) else None
        return Reduction(
            name, source, target, groups, 1, partial(masked_sum, target.dtype, rules), cost, exact
        )
    with_index = name == "Reduce" and source.dtype.itemsize < 8
    exact = partial(masked_extreme, kind, False, rules) if is_float(source.dtype) else None
    function = partial(masked_extreme, kind, with_index, rules)
    return Reduction(name, source, target, groups, 1 + with_index, function, cost, exact)


def Reduce(
    dstReg: RegTensor,
    srcReg: RegTensor,
    mask: MaskReg,
    *,
    type: ReduceType = ReduceType.SUM,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """Lane 0 gets the SUM of the active lanes, by a tree; or their MAX or MIN, with its index in lane 1."""
    _reduce("Reduce", _kind(type), dstReg, srcReg, mask, mode)


def ReduceDataBlock(
    dstReg: RegTensor,
    srcReg: RegTensor,
    mask: MaskReg,
    *,
    type: ReduceType = ReduceType.SUM,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """Lanes 0 to 7 get the SUM, MAX or MIN of each 32 B block."""
    _reduce("ReduceDataBlock", _kind(type), dstReg, srcReg, mask, mode)


def _kind(given: ReduceType) -> str:
    if (name := ReduceType(given).name) == "NONE":
        unsupported("a reduction's type is SUM, MAX or MIN")
    return name


def PairReduceElem(
    dstReg: RegTensor,
    srcReg: RegTensor,
    mask: MaskReg,
    *,
    type: PairReduce = PairReduce.SUM,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """The first half of dst gets the sums of neighbouring lanes."""
    _reduce("PairReduceElem", "SUM", dstReg, srcReg, mask, mode)


def Histograms(
    mode: HistogramsBinType, type: HistogramsType, dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg
) -> None:
    """Add to dst how many active bytes equal each value from 0 (BIN1: 128) on; with ACCUMULATE, are at most it."""
    name = "Histograms"
    recorder, target, source = recording(name), lanes_in(name, dstReg), lanes_in(name, srcReg)
    if (target.dtype, source.dtype) != (np.uint16, np.uint8):
        unsupported("Reg.Histograms counts uint8 into uint16")
    count, add = _histogram(target, source, HistogramsBinType(mode).value, type == HistogramsType.ACCUMULATE)
    counts = recorder.emit(count, recorder.rows(name, srcReg, mask_in(name, mask)))
    recorder.emit(add, (counts, *recorder.rows(name, dstReg), byte_range(recorder)), [dstReg])


@cache
def _histogram(target: Lanes, source: Lanes, half: int, cumulative: bool) -> tuple[Reduction, Lanewise]:
    def count(values: np.ndarray, active: np.ndarray) -> np.ndarray:
        bins = (values + 256 * np.arange(len(values))[:, None])[active]
        counts = np.bincount(bins, minlength=values.size).reshape(-1, 256)
        return np.hsplit(counts.cumsum(axis=1) if cumulative else counts, 2)[half].astype(target.dtype)

    return (
        Reduction("Histograms", source, target, 1, target.count, count, None),
        Lanewise("Histograms", [target] * 2, [target], np.add, cost_of("GatherMask", target)),
    )


def Unsqueeze(dstReg: RegTensor, mask: MaskReg) -> None:
    """Each lane gets the number of active lanes before it."""
    recorder = recording("Unsqueeze")
    rows = (*recorder.rows("Unsqueeze", mask_in("Unsqueeze", mask)), byte_range(recorder))
    recorder.emit(_counting(lanes_in("Unsqueeze", dstReg)), rows, [dstReg])


@cache
def _counting(lanes: Lanes) -> Reduction:
    require_type("Unsqueeze", lanes, "int8 uint8 int16 uint16 int32 uint32")

    def count(bits: np.ndarray, active: np.ndarray) -> np.ndarray:
        return (bits.cumsum(axis=1) - bits).astype(lanes.dtype)

    return Reduction("Unsqueeze", lanes.mask, lanes, 1, lanes.count, count, cost_of("GatherMask", lanes))


def ReduceSum(dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """The older name of Reduce with SUM."""
    _reduce("Reduce", "SUM", dstReg, srcReg, mask, mode)


def ReduceMax(dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """The older name of Reduce with MAX."""
    _reduce("Reduce", "MAX", dstReg, srcReg, mask, mode)


def ReduceMin(dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """The older name of Reduce with MIN."""
    _reduce("Reduce", "MIN", dstReg, srcReg, mask, mode)


def ReduceSumWithDataBlock(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The older name of ReduceDataBlock with SUM."""
    _reduce("ReduceDataBlock", "SUM", dstReg, srcReg, mask, mode)


def ReduceMaxWithDataBlock(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The older name of ReduceDataBlock with MAX."""
    _reduce("ReduceDataBlock", "MAX", dstReg, srcReg, mask, mode)


def ReduceMinWithDataBlock(
    dstReg: RegTensor, srcReg: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The older name of ReduceDataBlock with MIN."""
    _reduce("ReduceDataBlock", "MIN", dstReg, srcReg, mask, mode)
