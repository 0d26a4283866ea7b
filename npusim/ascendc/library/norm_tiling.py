"""The structs of the normalisations, and the host's helpers that size their scratch and fill their tiling."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.ascendc.library.overloads import Record
from npusim.ascendc.library.patterns import ReducePattern
from npusim.ascendc.library.sizes import Shape, Sizes, for_chip, library_of, shape_of, type_size
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.integers import int32_t
from npusim.chips.soc import Soc
from npusim.errors import InputError
from npusim.numerics.library.rows import LANES, floor_power
from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES, align, ceil_div, padded


@dataclass(unsafe_hash=True)
class RmsNormTiling(Record):
    """`loopRound` passes of `mainBsLength` rows, and one of `tailBsLength`."""

    bLength: int = 0
    sLength: int = 0
    hLength: int = 0
    originalHLength: int = 0
    reciprocalOfHLength: float = 0.0
    mainBshLength: int = 0
    mainBsLength: int = 0
    mainBsLengthAlign: int = 0
    loopRound: int = 0
    inputTailPos: int = 0
    tailBshLength: int = 0
    tailBsLength: int = 0


@dataclass(unsafe_hash=True)
class LayerNormTiling(Record):
    """For the LayerNorm that gives a variance. Sizes and places in the scratch count floats."""

    bLength: int = 0
    sLength: int = 0
    hLength: int = 0
    originalHLength: int = 0
    inputXSize: int = 0
    meanVarSize: int = 0
    numberOfTmpBuf: int = 0
    meanTmpTensorPos: int = 0
    meanTmpTensorSize: int = 0
    varianceTmpTensorPos: int = 0
    varianceTmpTensorSize: int = 0
    tmpBufSize: int = 0
    oneTmpSize: int = 0
    firstTmpStartPos: int = 0
    secondTmpStartPos: int = 0
    thirdTmpStartPos: int = 0
    loopRound: int = 0
    inputRoundSize: int = 0
    inputTailSize: int = 0
    inputTailPos: int = 0
    meanVarRoundSize: int = 0
    meanVarTailSize: int = 0
    meanVarTailPos: int = 0
    bshCurLength: int = 0
    bsCurLength: int = 0
    lastDimValueBack: float = 0.0


@dataclass(unsafe_hash=True)
class LayerNormSeparateTiling(Record):
    """For the LayerNorm that gives 1 / standard deviation. Each chip has fields of its own."""

    aLength: int = 0
    rLength: int = 0
    halfAddRepeatTimes: int = 0
    rHeadLength: int = 0
    k2Rec: float = 0.0
    k2RRec: float = 0.0
    inputXSize: int = 0
    meanVarSize: int = 0
    numberOfTmpBuf: int = 0
    varianceTmpTensorPos: int = 0
    varianceTmpTensorSize: int = 0
    tmpBufSize: int = 0
    oneTmpSize: int = 0
    firstTmpStartPos: int = 0
    secondTmpStartPos: int = 0
    thirdTmpStartPos: int = 0
    loopRound: int = 0
    inputRoundSize: int = 0
    inputTailSize: int = 0
    inputTailPos: int = 0
    meanVarRoundSize: int = 0
    meanVarTailSize: int = 0
    meanVarTailPos: int = 0
    arCurLength: int = 0
    aCurLength: int = 0
    rValueBack: float = 0.0


@dataclass(unsafe_hash=True)
class LayerNormPara(Record):
    """`aLength` rows of `rLength` elements, `rLengthWithPadding` apart."""

    aLength: int = 0
    rLength: int = 0
    rLengthWithPadding: int = 0


@dataclass(unsafe_hash=True)
class NormalizePara(Record):
    """As LayerNormPara."""

    aLength: int = 0
    rLength: int = 0
    rLengthWithPadding: int = 0


@dataclass(unsafe_hash=True)
class LayerNormConfig(Record):
    isNoBeta: bool = False
    isNoGamma: bool = False
    isOnlyOutput: bool = False
    isOutputRstd: bool = True


@dataclass(unsafe_hash=True)
class NormalizeConfig(Record):
    reducePattern: ReducePattern = ReducePattern.AR
    aLength: int32_t = int32_t(-1)  # noqa: RUF009
    isNoBeta: bool = False
    isNoGamma: bool = False
    isOnlyOutput: bool = False


@dataclass(unsafe_hash=True)
class WelfordUpdateParam(Record):
    """Of `abLength` lanes the first `abComputeLength` get a sample. `nRec` is 1 / the samples so far."""

    rnLength: int = 0
    abLength: int = 0
    abComputeLength: int = 0
    nRec: float = 0.0


@dataclass(unsafe_hash=True)
class WelfordUpdateConfig(Record):
    isInplace: bool = False


@dataclass(unsafe_hash=True)
class WelfordFinalizePara(Record):
    """The first `headCountLength` lanes hold `headCount` samples, and the rest `tailCount`."""

    rnLength: int = 0
    abLength: int = 0
    headCount: int = 0
    headCountLength: int = 0
    tailCount: int = 0
    tailCountLength: int = 0
    abRec: float = 0.0
    rRec: float = 0.0
    rRecWithCorrection: float = 0.0


@dataclass(unsafe_hash=True)
class WelfordFinalizeConfig(Record):
    isCorrection: bool = False


LNCFG_NORM = LayerNormConfig()
NLCFG_NORM = NormalizeConfig()
NLCFG_NOBETA = NormalizeConfig(isNoBeta=True)
NLCFG_NOGAMMA = NormalizeConfig(isNoGamma=True)
NLCFG_NOOPT = NormalizeConfig(isNoBeta=True, isNoGamma=True)
WFUPDATE_DEFAULT_CFG = WelfordUpdateConfig()
WFFINALIZE_DEFAULT_CFG = WelfordFinalizeConfig()


def _quotient(a: int, b: int) -> float:
    return float(np.float32(a / b))


def _check_basic(rows: int, h: int, basic: bool) -> None:
    if basic and (h % LANES or rows % 8 or h >= 2048):
        raise InputError(
            f"RmsNorm with isBasicBlock needs a multiple of 8 rows, of a multiple of 64 below 2048, not {rows} of {h}"
        )


@cpp(returns="bool", out=2, out_at=2)
def GetRmsNormMaxMinTmpSize(srcShape: Shape, typeSize: int, isBasicBlock: bool = False) -> Sizes:
    """The (most useful, least) bytes of scratch for RmsNorm on the shape (b, s, h)."""
    (b, s, h), size = shape_of(srcShape, "b, s, h"), type_size(typeSize, (2, 4))
    _check_basic(b * s, h, isBasicBlock)
    row = h * (4 // size)
    return 4 * (b * s * row + padded(b * s, size)), 4 * (row + 8)


@cpp(returns="bool", out_at=4)
def GetRmsNormTilingInfo(
    srcShape: Shape,
    originSrcShape: Shape,
    stackBufferByteSize: int,
    typeSize: int,
    isBasicBlock: bool = False,
) -> RmsNormTiling:
    """RmsNorm's tiling for this many bytes of scratch. The first shape (b, s, h) has h padded to whole blocks."""
    (b, s, h), (*outer, length) = shape_of(srcShape, "b, s, h"), shape_of(originSrcShape, "b, s, h")
    least, floats = (
        GetRmsNormMaxMinTmpSize(srcShape, typeSize, isBasicBlock)[1],
        int(stackBufferByteSize) // 4,
    )
    if outer != [b, s] or length > h or h * typeSize % BLOCK_BYTES:
        raise InputError(
            f"RmsNorm's shape {b, s, h} must be {(*outer, length)} with rows padded to whole blocks"
        )
    if 4 * floats < least:
        raise InputError(f"RmsNorm needs {least} B of scratch for rows of {h}, not {stackBufferByteSize} B")
    row = h * (4 // int(typeSize))
    rows = min(floats // (row + 1), b * s)
    while rows * row + align(rows, 8) > floats:
        rows -= 1
    rows = (rows if rows < 8 else rows // 8 * 8) if isBasicBlock else min(rows, 255)
    rounds, tail = divmod(b * s, rows)
    return RmsNormTiling(
        b,
        s,
        h,
        length,
        _quotient(1, length),
        rows * h,
        rows,
        align(rows, 8),
        rounds,
        rounds * rows * h,
        tail * h,
        tail,
    )


def GetLayerNormMaxMinTmpSize(
    srcShape: Shape,
    typeSize: int,
    isReuseSource: bool = False,
    isComputeRstd: bool | None = None,
    isOnlyOutput: bool = False,
    *,
    soc: Soc | str | None = None,
) -> Sizes:
    """The (most useful, least) bytes of scratch for LayerNorm.

    The shape is (b, s, h, originalH) for the form that gives a variance. With isComputeRstd it is (a, r).
    """
    size = type_size(typeSize, (2, 4))
    if isComputeRstd is None:
        b, s, h = shape_of(srcShape, "b, s, h")
        arrays, small = 2 if isReuseSource and size == 4 else 3, 2 * align(b * s, 8)
        return 4 * (arrays * align(b * s * h, 8) + small), 4 * (arrays * align(h, 8) + small)
    a, r = shape_of(srcShape, "a, r")
    most, least = (n + 4 * align(a, 8) for n in _normalize_bytes(a, padded(r, size), size))
    register = 4 * (align(ceil_div(r, LANES), 2 * LANES) + a * (1 if isComputeRstd else 2))
    return for_chip(soc, most, register), for_chip(soc, least, register)


def _passes(rows: int, row: int, floats: int, reserved: int, arrays: int) -> dict[str, int]:
    """The fields that LayerNorm's two tilings share."""
    split = min(max(floats - reserved, 0) // arrays // row, rows)
    if not split:
        needed = 4 * (reserved + arrays * row)
        raise InputError(f"LayerNorm needs {needed} B of scratch for rows of {row}, not {4 * floats} B")
    rounds, tail = divmod(rows, split)
    return {
        "inputXSize": rows * row,
        "meanVarSize": rows,
        "numberOfTmpBuf": arrays,
        "varianceTmpTensorSize": align(rows, 8),
        "tmpBufSize": floats,
        "oneTmpSize": split * row,
        "firstTmpStartPos": reserved,
        "secondTmpStartPos": reserved + split * row,
        "loopRound": rounds,
        "inputRoundSize": split * row,
        "inputTailSize": tail * row,
        "inputTailPos": (rows - tail) * row,
        "meanVarRoundSize": split,
        "meanVarTailSize": tail,
        "meanVarTailPos": rows - tail,
    }


@cpp(out=1)
def GetLayerNormNDTilingInfo(
    srcShape: Shape,
    stackBufferSize: int,
    typeSize: int,
    isReuseSource: bool = False,
    isComputeRstd: bool | None = None,
    *,
    soc: Soc | str | None = None,
) -> LayerNormTiling | LayerNormSeparateTiling:
    """A LayerNormTiling for the shape (b, s, h, originalH); with isComputeRstd, the separate one for (a, r)."""
    size, floats = type_size(typeSize, (2, 4)), int(stackBufferSize) // 4
    if isComputeRstd is not None:
        a, r = shape_of(srcShape, "a, r")
        return _separate_tiling(a, r, size, floats, library_of(soc))
    b, s, h, length = shape_of(srcShape, "b, s, h, originalH")
    small = align(b * s, 8)
    fields = _passes(b * s, h, floats, 2 * small if size == 2 else 0, 2 if isReuseSource and size == 4 else 3)
    tiling = LayerNormTiling(b, s, h, length, **fields, meanTmpTensorSize=small, varianceTmpTensorPos=small)
    tiling.thirdTmpStartPos = tiling.secondTmpStartPos + tiling.oneTmpSize
    tiling.bshCurLength, tiling.bsCurLength = tiling.oneTmpSize, tiling.meanVarRoundSize
    tiling.lastDimValueBack = _quotient(1, length)
    return tiling


GetLayerNormNDTillingInfo = GetLayerNormNDTilingInfo


def _separate_tiling(a: int, r: int, size: int, floats: int, library: str | None) -> LayerNormSeparateTiling:
    fields: dict[str, Any] = {"rLength": r}
    if library != "memory":
        head = max(floor_power(r), LANES)
        bound = head if head >= r else 2 * head
        fields |= {"rHeadLength": head, "oneTmpSize": head.bit_length() - 1}
        fields |= {"k2Rec": 1 / bound, "k2RRec": _quotient(bound, r)}
    if library != "register":
        fields |= _passes(a, padded(r, size), floats, align(a, 8), 2)
        fields |= {
            "aLength": a,
            "arCurLength": fields["oneTmpSize"],
            "aCurLength": fields["meanVarRoundSize"],
        }
        fields["rValueBack"] = _quotient(1, r)
    return LayerNormSeparateTiling(**fields)


def _normalize_bytes(a: int, row: int, gamma_size: int) -> Sizes:
    return 8 * row * (1 + align(a, 8)), 4 * max(align(a, 8), row * 8 // gamma_size)


def GetNormalizeMaxMinTmpSize(
    srcShape: Shape,
    typeSizeU: int,
    typeSizeT: int,
    isReuseSource: bool = False,
    isComputeRstd: bool = True,
    isOnlyOutput: bool = False,
    *,
    soc: Soc | str | None = None,
) -> Sizes:
    """The (most useful, least) bytes of scratch for Normalize on (a, r). U is gamma's type, and T that of x."""
    a, r = shape_of(srcShape, "a, r")
    sizes = _normalize_bytes(a, padded(r, type_size(typeSizeT, (2, 4))), type_size(typeSizeU, (2, 4)))
    return (0, 0) if library_of(soc) == "register" else sizes


def welford_arrays(size: int, reuse: bool) -> int:
    return 3 if size == 2 else 2 - reuse


def GetWelfordUpdateMaxMinTmpSize(
    srcShape: Shape,
    typeSizeT: int,
    typeSizeU: int,
    isReuseSource: bool = False,
    isInplace: bool = False,
    *,
    soc: Soc | str | None = None,
) -> Sizes:
    """The (most useful, least) bytes of scratch for WelfordUpdate on the shape (rn, ab)."""
    rn, ab = shape_of(srcShape, "rn, ab")
    least = for_chip(soc, welford_arrays(type_size(typeSizeT, (2, 4)), bool(isReuseSource)) * REPEAT_BYTES, 0)
    return ceil_div(rn * ab, LANES) * least, least


def GetWelfordFinalizeMaxMinTmpSize(
    srcShape: Shape, typeSize: int, isReuseSource: bool = False, *, soc: Soc | str | None = None
) -> Sizes:
    """The (most useful, least) bytes of scratch for WelfordFinalize on the shape (ab,)."""
    (ab,) = shape_of(srcShape, "ab")
    register = 4 * (ab + align(floor_power(ab) // LANES, 2 * LANES))
    return for_chip(soc, 8 * (LANES + max(ab, LANES)), register), for_chip(soc, 16 * LANES, register)
