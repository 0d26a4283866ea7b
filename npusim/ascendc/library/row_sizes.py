"""For tiling functions: the scratch of the reductions and of the quantisation calls.

A query for two sizes returns `(maxValue, minValue)` in bytes, and one for a factor `(maxLiveNodeCount, extraBuf)`.
"""

import math
from typing import Any, Protocol

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.library.patterns import ReducePattern
from npusim.ascendc.library.sizes import Shape, Sizes, lengths, shape_of, type_size
from npusim.errors import InputError
from npusim.numerics.dtypes import F16, as_dtype
from npusim.numerics.library import row_advice
from npusim.numerics.library.rows import LANES
from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES, align


class PatternQuery(Protocol):
    def __call__(
        self, srcShape: Shape, dataType: Any, pattern: ReducePattern, isSrcInnerPad: bool, isReuseSource: bool
    ) -> Sizes: ...


def _by_pattern(name: str) -> PatternQuery:
    def query(
        srcShape: Shape, dataType: Any, pattern: ReducePattern, isSrcInnerPad: bool, isReuseSource: bool
    ) -> Sizes:
        if getattr(pattern, "name", None) not in ("AR", "RA"):
            raise InputError(
                f"{name} takes the patterns ReducePattern.AR and ReducePattern.RA, not {pattern!r}"
            )
        (rows, columns), by_rows = shape_of(srcShape, "rows, columns"), pattern.name == "AR"
        return (
            row_advice.by_pattern(name, rows, columns, as_dtype(dataType), by_rows, bool(isReuseSource)),
        ) * 2

    query.__name__ = query.__qualname__ = f"Get{name}MaxMinTmpSize"
    query.__doc__ = f"The bytes of scratch for {name} by a Pattern, twice."
    return query


GetReduceSumMaxMinTmpSize = _by_pattern("ReduceSum")
GetReduceMeanMaxMinTmpSize = _by_pattern("ReduceMean")
GetReduceProdMaxMinTmpSize = _by_pattern("ReduceProd")
GetReduceMaxMaxMinTmpSize = _by_pattern("ReduceMax")
GetReduceMinMaxMinTmpSize = _by_pattern("ReduceMin")
GetReduceAnyMaxMinTmpSize = _by_pattern("ReduceAny")
GetReduceAllMaxMinTmpSize = _by_pattern("ReduceAll")


def GetSumMaxMinTmpSize(n: int, typeSize: int, isReuseSource: bool = False) -> Sizes:
    """The bytes of scratch for Sum on rows of n, twice."""
    return (row_advice.total(as_int(n, "n"), type_size(typeSize, (2, 4))),) * 2


def GetMeanMaxMinTmpSize(n: int, srcTypeSize: int, accTypeSize: int, isReuseSource: bool = False) -> Sizes:
    """The bytes of scratch for Mean on rows of n, twice."""
    sizes = type_size(srcTypeSize, (2, 4)), type_size(accTypeSize, (2, 4))
    return (row_advice.mean(as_int(n, "n"), *sizes),) * 2


def GetMeanTmpBufferFactorSize(typeSize: int) -> Sizes:
    """The scratch for Mean, as (a multiple of the source's size, bytes besides)."""
    return 1, 0


def GetCumSumMaxMinTmpSize(
    srcShape: Shape, typeSize: int, isLastAxis: bool = True, isReuseSource: bool = False
) -> Sizes:
    """The (most useful, least) bytes of scratch for CumSum."""
    rows, inner = shape_of(srcShape, "outter, inner")
    return row_advice.cumulative(rows, inner, type_size(typeSize, (2, 4)), bool(isLastAxis))


def GetAscendQuantMaxMinTmpSize(srcShape: Shape, typeSize: int) -> Sizes:
    """The (most useful, least advised) bytes of scratch for AscendQuant."""
    return align(max(2 * math.prod(lengths(srcShape)), 2 * REPEAT_BYTES), BLOCK_BYTES), 2 * REPEAT_BYTES


def GetAscendQuantTmpBufferFactorSize() -> Sizes:
    """The scratch for AscendQuant, as (bytes for each element, bytes besides)."""
    return 2, 0


def GetAscendDequantMaxMinTmpSize(srcShape: Shape, typeSize: int = 4) -> Sizes:
    """The (most useful, least advised) bytes of scratch for AscendDequant, on one row or on a matrix."""
    rows, inner = shape_of((1, *lengths(srcShape))[-2:], "m, n")
    return 4 * (LANES + 8 + (rows + 1) * inner), 4 * (LANES + 8 + 2 * inner)


def GetAscendDequantTmpBufferFactorSize(srcShape: Shape) -> Sizes:
    """The scratch for AscendDequant, as (a multiple of the source's size, floats besides)."""
    shape = lengths(srcShape)
    return (1, LANES + 8 + shape[1]) if len(shape) == 2 else (2, LANES + 8)


def GetAscendAntiQuantTmpBufferFactorSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> Sizes:
    """The scratch for AscendAntiQuant, as (floats for each element, bytes besides)."""
    scales = math.prod(lengths(scaleShape))
    if as_dtype(outputDataType) == F16:
        return 0, 0
    if scales == 1:
        return 1, 0
    return 0, 320 * scales if isTranspose else 8 * scales + 4 * LANES * lengths(srcShape)[0]


def GetAscendAntiQuantMaxMinTmpSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> Sizes:
    """The (most useful, least advised) bytes of scratch for AscendAntiQuant."""
    factor, extra = GetAscendAntiQuantTmpBufferFactorSize(
        srcShape, scaleShape, isTranspose, inputDataType, outputDataType
    )
    return (4 * math.prod(lengths(srcShape)), 4 * REPEAT_BYTES) if factor else (extra, extra)


def GetAscendAntiQuantMaxTmpSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> int:
    """The most scratch that is of use to AscendAntiQuant."""
    return GetAscendAntiQuantMaxMinTmpSize(srcShape, scaleShape, isTranspose, inputDataType, outputDataType)[
        0
    ]


def GetAscendAntiQuantMinTmpSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> int:
    """The least scratch that is advised for AscendAntiQuant."""
    return GetAscendAntiQuantMaxMinTmpSize(srcShape, scaleShape, isTranspose, inputDataType, outputDataType)[
        1
    ]
