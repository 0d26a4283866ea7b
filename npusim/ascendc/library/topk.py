"""TopK: the k largest or smallest of each row, in order, with their indices."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.library.builder import Builder, Plan, issue
from npusim.ascendc.library.overloads import Record, needed, with_scratch
from npusim.ascendc.library.sizes import Sizes, type_size
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.integers import int32_t, uint16_t
from npusim.ascendc.types.tensors import LocalTensor
from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError
from npusim.numerics.dtypes import U8
from npusim.numerics.library.alu import I32
from npusim.numerics.library.rows import counting, join, top
from npusim.numerics.library.scratch import BLOCK_BYTES, align, padded

#: A row is sorted in groups of 32, and has at most this many elements.
_GROUP, _LONGEST = 32, 4096
_ZERO, _ONE, _SHORT = int32_t(0), int32_t(1), uint16_t(0)


class TopKMode(Enum):
    TOPK_NORMAL = 0
    #: For rows of 32. The results lie without gaps.
    TOPK_NSMALL = 1


class TopKAlgo(Enum):
    RADIX_SELECT = 0
    MERGE_SORT = 1


class TopKOrder(Enum):
    UNSET = 0
    LARGEST = 1
    SMALLEST = 2


@dataclass(unsafe_hash=True)
class TopKConfig(Record):
    algo: TopKAlgo = TopKAlgo.MERGE_SORT
    order: TopKOrder = TopKOrder.UNSET
    sorted: bool = True


@dataclass(unsafe_hash=True)
class TopKInfo(Record):
    """`outter` rows of `inner` elements. All take part, so pad those past `n` with -inf, or +inf for the smallest."""

    outter: int32_t = _ONE
    inner: int32_t = _ZERO
    n: int32_t = _ZERO


@dataclass(unsafe_hash=True)
class TopkTiling(Record):
    """What TopKTilingFunc works out. Sizes and places in the scratch count elements of the source's type."""

    tmpLocalSize: int32_t = _ZERO
    allDataSize: int32_t = _ZERO
    innerDataSize: int32_t = _ZERO
    sortRepeat: int = 0
    mrgSortRepeat: int32_t = _ZERO
    kAlignFourBytes: int32_t = _ZERO
    kAlignTwoBytes: int32_t = _ZERO
    maskOffset: int32_t = _ZERO
    maskVreducev2FourBytes: int32_t = _ZERO
    maskVreducev2TwoBytes: int32_t = _ZERO
    mrgSortSrc1offset: int32_t = _ZERO
    mrgSortSrc2offset: int32_t = _ZERO
    mrgSortSrc3offset: int32_t = _ZERO
    mrgSortTwoQueueSrc1Offset: int32_t = _ZERO
    mrgFourQueueTailPara1: int32_t = _ZERO
    mrgFourQueueTailPara2: int32_t = _ZERO
    srcIndexOffset: int32_t = _ZERO
    copyUbToUbBlockCount: int = 0
    topkMrgSrc1MaskSizeOffset: int32_t = _ZERO
    topkNSmallSrcIndexOffset: int32_t = _ZERO
    vreduceValMask0: int = 0
    vreduceValMask1: int = 0
    vreduceIdxMask0: int = 0
    vreduceIdxMask1: int = 0
    vreducehalfValMask0: uint16_t = _SHORT
    vreducehalfValMask1: uint16_t = _SHORT
    vreducehalfValMask2: uint16_t = _SHORT
    vreducehalfValMask3: uint16_t = _SHORT
    vreducehalfValMask4: uint16_t = _SHORT
    vreducehalfValMask5: uint16_t = _SHORT
    vreducehalfValMask6: uint16_t = _SHORT
    vreducehalfValMask7: uint16_t = _SHORT


# fmt: off
def TopK(
    dstValueLocal: LocalTensor, dstIndexLocal: LocalTensor, srcLocal: LocalTensor, srcIndexLocal: Any,
    finishLocal: Any, tmpLocal: Any = None, k: Any = None, tilling: Any = None, topKInfo: Any = None,
    isLargest: Any = None, *, isInitIndex: bool = False, isHasfinish: bool = False, isReuseSrc: bool = False,
    topkMode: TopKMode = TopKMode.TOPK_NORMAL, config: TopKConfig | None = None,
) -> None:
    """The k largest of each row, or with isLargest=False the smallest. NaN comes first, and a tie keeps its order.

    Each row of results starts on a 32 B block. srcIndexLocal is read only with isInitIndex, and finishLocal only
    with isHasfinish: a finished row gets n for every index.
    """
    scratch, k, tiling, info, largest = with_scratch(tmpLocal, k, tilling, topKInfo, isLargest)
    if config is not None and TopKConfig.of(config).algo is TopKAlgo.RADIX_SELECT:
        not_modelled("TopK by RADIX_SELECT")
    small = topkMode is TopKMode.TOPK_NSMALL
    structs = TopkTiling.of(needed(tiling, "TopK's tiling")), TopKInfo.of(needed(info, "TopK's topKInfo"))
    issue("TopK", _decode, scratch, dstValueLocal, dstIndexLocal, srcLocal, srcIndexLocal if isInitIndex else None,
          finishLocal if isHasfinish and not small else None, as_int(k, "TopK's k"), *structs,
          largest is None or bool(largest), small)
# fmt: on


def _decode(
    call: Builder,
    scratch: LocalTensor,
    values: LocalTensor,
    indices: LocalTensor,
    src: LocalTensor,
    labels: LocalTensor | None,
    finished: LocalTensor | None,
    k: int,
    tiling: TopkTiling,
    info: TopKInfo,
    largest: bool,
    small: bool,
) -> Plan:
    dtype = call.source_type(dstValue=values, src=src)
    call.takes([I32], [I32], dstIndex=indices, **({"srcIndex": labels} if labels else {}))
    rows, inner, n = map(int, (info.outter, info.inner, info.n))
    call.require(
        rows > 0 and 1 <= k <= n <= inner, f"needs 1 <= k <= n <= inner and a row, but k = {k} with {info}"
    )
    call.require(not _problem(inner, small), _problem(inner, small))
    made = _tiling(call.registers, inner, rows, k, dtype.itemsize, labels is not None, small, largest)
    _check_tiling(call, tiling, made, small)
    x = call.read("src", src, rows, inner)
    if labels is None:
        tags = counting(x)
    else:
        tags = (
            call.read("srcIndex", labels, rows, inner)
            if small
            else call.read("srcIndex", labels, inner)[None]
        )
    best, places = top(x if largest else -x, tags, k)
    if finished is not None:
        call.takes([np.bool_], [np.bool_], finish=finished)
        flags = call.read("finish", finished.ReinterpretCast(U8), rows, align=1)[:, None]
        places = call.alu.select(flags.differs(0), n, places, I32)
    never = ["src", "srcIndex"] if rows > 1 and not small else []
    best, pitch = best if largest else -best, k if small else padded(k, dtype.itemsize)
    if pitch > k and not (largest or call.registers):  # the sign is turned back in whole blocks
        best = join(best, -call.read("dstValue", values, rows, pitch)[:, k:])
    call.write("dstValue", values, best, pitch=pitch, never=never[1:])
    call.write("dstIndex", indices, places, pitch=k if small else align(k, 8), never=never)
    call.scratch(scratch, int(tiling.tmpLocalSize) * dtype.itemsize)
    call.passes, call.waits = 1 if small else rows, small and not call.registers
    return call.plan()


def _problem(inner: int, small: bool) -> str:
    if small:
        return "" if inner == _GROUP else f"in TOPK_NSMALL mode needs inner = 32, not {inner}"
    fits = 0 < inner <= _LONGEST and inner % _GROUP == 0
    return "" if fits else f"needs an inner that is a multiple of 32, up to {_LONGEST}, not {inner}"


def _check_tiling(call: Builder, given: TopkTiling, made: TopkTiling, small: bool) -> None:
    """The device takes these figures from the tiling, so they must fit the call. One for more rows will do."""
    equal = (
        ("vreduceIdxMask0", "vreduceIdxMask1")
        if small
        else ("sortRepeat", "maskVreducev2FourBytes", "innerDataSize")
    )
    wrong = [name for name in equal if getattr(given, name) != getattr(made, name)]
    wrong += [name for name in ("tmpLocalSize", "maskOffset") if getattr(given, name) < getattr(made, name)]
    if wrong:
        found = f"{wrong[0]} is {getattr(given, wrong[0])}, where this call needs {getattr(made, wrong[0])}"
        call.require(
            False, f"has a tiling for other arguments: {found}\ngive TopKTilingFunc those of the call"
        )


def _scratch_bytes(
    registers: bool, inner: int, rows: int, given_index: bool, small: bool, negated: int
) -> int:
    """Records of 8 B, twice over for merging; indices; and in TOPK_NSMALL mode a negated copy and two masks."""
    count = inner * rows if small else inner
    extra = 0 if registers or not small else count * negated + 2 * BLOCK_BYTES
    return count * ((8 if small else 16) + (0 if given_index else 4)) + extra


def _tiling(
    registers: bool, inner: int, rows: int, k: int, size: int, given_index: bool, small: bool, largest: bool
) -> TopkTiling:
    record, count = 8 // size, inner * rows if small else inner
    total = _scratch_bytes(registers, inner, rows, given_index, small, 0 if largest else size) // size
    index_at = 0 if given_index else total - 4 * count // size
    t: dict[str, Any] = {"tmpLocalSize": total, "allDataSize": inner * rows, "innerDataSize": count * record}
    t["maskOffset"] = rows * (k if small else padded(k, size))
    if not (small and registers):
        t["kAlignFourBytes"] = align(k, 8)
    if not small:
        t |= {"kAlignTwoBytes": align(k, 16), "sortRepeat": inner // _GROUP, "srcIndexOffset": index_at}
        t |= {"maskVreducev2FourBytes": 2 * k, "maskVreducev2TwoBytes": 4 * k}
    if not small and not registers:
        t |= {f"mrgSortSrc{i}offset": i * record for i in (1, 2, 3)} | {"mrgSortTwoQueueSrc1Offset": record}
        t |= {"mrgSortRepeat": inner // 4, "copyUbToUbBlockCount": inner // 4}
        t |= {"mrgFourQueueTailPara1": 2 * inner, "mrgFourQueueTailPara2": 4 // size}
    elif not registers:
        t |= {
            "topkMrgSrc1MaskSizeOffset": count * (record + (not largest)),
            "topkNSmallSrcIndexOffset": index_at,
        }
        t |= _masks("vreduceIdxMask", k, 2, 32, 1)
        t |= _masks("vreduceValMask", k, 2, 32) if size == 4 else _masks("vreducehalfValMask", k, 4, 16)
    return TopkTiling(**t)


def _masks(stem: str, k: int, period: int, width: int, first: int = 0) -> dict[str, int]:
    """Words of `width` bits that pick one element in every `period`, k times."""
    bits = sum(1 << first + period * i for i in range(k))
    return {
        f"{stem}{word}": bits >> word * width & (1 << width) - 1 for word in range(_GROUP * period // width)
    }


def _checked(inner: int, outter: int, mode: TopKMode) -> tuple[int, int, bool]:
    inner, rows, small = as_int(inner, "inner"), as_int(outter, "outter"), mode is TopKMode.TOPK_NSMALL
    if _problem(inner, small) or rows < 1:
        raise InputError(f"TopK {_problem(inner, small) or f'needs at least one row, not {rows}'}")
    return inner, rows, small


@cpp(returns="bool", out=2)
def GetTopKMaxMinTmpSize(
    ascendcPlatform: Soc | str,
    inner: int,
    outter: int,
    isReuseSource: bool,
    isInitIndex: bool,
    mode: TopKMode,
    isLargest: bool,
    dataTypeSize: int,
    *by_config: Any,
) -> Sizes:
    """The bytes of scratch for TopK, twice: it needs exactly that."""
    if by_config:
        not_modelled("GetTopKMaxMinTmpSize for RADIX_SELECT")
    inner, rows, small = _checked(inner, outter, mode)
    registers = load_soc(ascendcPlatform).register_based
    return (_scratch_bytes(registers, inner, rows, bool(isInitIndex), small, 0 if isLargest else 4),) * 2


@cpp(returns="bool")
def TopKTilingFunc(
    ascendcPlatform: Soc | str,
    inner: int,
    outter: int,
    k: int,
    dataTypeSize: int,
    isInitIndex: bool,
    mode: TopKMode,
    isLargest: bool,
) -> TopkTiling:
    """The tiling for a TopK with these arguments."""
    (inner, rows, small), k = _checked(inner, outter, mode), as_int(k, "k")
    if not 1 <= k <= inner:
        raise InputError(f"TopK needs 1 <= k <= inner, not k = {k} and inner = {inner}")
    registers, size = load_soc(ascendcPlatform).register_based, type_size(dataTypeSize, (2, 4))
    return _tiling(registers, inner, rows, k, size, bool(isInitIndex), small, bool(isLargest))
