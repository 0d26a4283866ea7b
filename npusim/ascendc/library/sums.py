"""Sum, Mean and CumSum, along the rows of a matrix."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from npusim.ascendc.library.builder import Builder, Plan, issue
from npusim.ascendc.library.overloads import Record, needed, with_scratch
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.tensors import LocalTensor
from npusim.machine.registers import Mask
from npusim.numerics.dtypes import F32, as_dtype
from npusim.numerics.library import row_advice
from npusim.numerics.library.reductions import cumulative_sum
from npusim.numerics.library.rows import tree
from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES, align, ceil_div

#: CumSum transposes this many rows at a time.
_TILE_ROWS = 16


@dataclass(unsafe_hash=True)
class SumParams(Record):
    """`outter` rows, `inner` elements apart, of which the first `n` count."""

    outter: int = 1
    inner: int = 0
    n: int = 0


@dataclass(unsafe_hash=True)
class MeanParams(Record):
    """As SumParams."""

    outter: int = 1
    inner: int = 0
    n: int = 0


class CumSumAlgorithm(Enum):
    CUMSUM_ALGORITHM_LINEBYLINE = 0
    CUMSUM_ALGORITHM_SKLANSKY = 1


@dataclass(unsafe_hash=True)
class CumSumConfig(Record):
    isLastAxis: bool = True
    isReuseSource: bool = False
    outputLastRow: bool = False
    algorithm: CumSumAlgorithm = CumSumAlgorithm.CUMSUM_ALGORITHM_LINEBYLINE


@dataclass(unsafe_hash=True)
class CumSumInfo(Record):
    outter: int = 0
    inner: int = 0


def Sum(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: Any = None,
    sumParams: Any = None,
    *,
    reduceDim: int = -1,
    isReuseSource: bool = False,
    isBasicBlock: bool = False,
) -> None:
    """dst[i] = the sum of row i, as one tree in the element type."""
    scratch, params = with_scratch(sharedTmpBuffer, sumParams)
    issue("Sum", _decode_sum, scratch, dstTensor, srcTensor, SumParams.of(needed(params, "sumParams")), None)


@cpp(
    "typename T, typename accType = T, bool isReuseSource = false, bool isBasicBlock = false, int reduceDim = -1"
)
def Mean(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: Any = None,
    meanParams: Any = None,
    *,
    accType: Any = None,
    isReuseSource: bool = False,
    isBasicBlock: bool = False,
    reduceDim: int = -1,
) -> None:
    """dst[i] = the sum of row i, times 1 / n. With `accType=np.float32`, float16 is added up in float32."""
    scratch, params = with_scratch(sharedTmpBuffer, meanParams)
    params, wide = SumParams.of(needed(params, "meanParams")), None if accType is None else as_dtype(accType)
    issue("Mean", _decode_sum, scratch, dstTensor, srcTensor, params, wide)


def _decode_sum(
    call: Builder,
    scratch: LocalTensor,
    dst: LocalTensor,
    src: LocalTensor,
    p: SumParams,
    wide: np.dtype | None,
) -> Plan:
    dtype, mean = call.source_type(dst=dst, src=src), call.name == "Mean"
    wide = dtype if wide is None else wide
    call.require(wide in (dtype, F32), f"cannot add {dtype} up in {wide}", "unsupported")
    call.require(p.outter and 1 <= p.n <= p.inner, f"needs outter >= 1 and 1 <= n <= inner, but has {p}")
    _require_whole_blocks(call, p.outter, p.inner, dtype)
    total = tree(call.read("src", src, p.outter, p.n, pitch=p.inner).cast(wide))[:, 0]
    unaligned = call.registers or not mean or wide != dtype
    result = (total * (1 / p.n) if mean else total).cast(dtype)
    call.write("dst", dst, result, align=dtype.itemsize if unaligned else BLOCK_BYTES)
    lanes = REPEAT_BYTES // wide.itemsize
    repeats = ceil_div(p.n, lanes)
    partials = repeats if repeats > 1 else 0
    if call.registers:
        partials += (p.outter - 1) * align(ceil_div(p.inner, lanes), 32) if partials else 0
    elif wide != dtype:
        partials = p.inner + repeats
    elif partials:  # it leaves counter mode, but the last count stays behind as a pattern of lanes
        while repeats > lanes:
            repeats = ceil_div(repeats, lanes)
        call.mask = Mask(False, p.outter if mean else repeats)
    call.passes = p.outter
    advised = (
        row_advice.mean(p.n, dtype.itemsize, wide.itemsize) if mean else row_advice.total(p.n, dtype.itemsize)
    )
    call.scratch(scratch, partials * wide.itemsize, advised=advised)
    return call.plan()


def _require_whole_blocks(call: Builder, rows: int, inner: int, dtype: np.dtype) -> None:
    size = inner * dtype.itemsize
    message = f"needs rows of whole 32 B blocks, but inner = {inner} elements are {size} B\npad the rows"
    call.require(rows == 1 or size % BLOCK_BYTES == 0, message, "misaligned")


def CumSum(
    dstTensor: LocalTensor,
    lastRowTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: Any = None,
    cumSumInfo: Any = None,
    *,
    config: CumSumConfig | None = None,
) -> None:
    """The running sums along rows or down columns, in float32. By default along rows, with the last row copied out."""
    scratch, info = with_scratch(sharedTmpBuffer, cumSumInfo)
    config, info = CumSumConfig.of(config or (True, False, True)), CumSumInfo.of(needed(info, "cumSumInfo"))
    last_row = lastRowTensor if config.outputLastRow else None
    issue("CumSum", _decode_cumsum, scratch, dstTensor, last_row, srcTensor, info, config)


def _decode_cumsum(
    call: Builder,
    scratch: LocalTensor,
    dst: LocalTensor,
    last_row: LocalTensor | None,
    src: LocalTensor,
    info: CumSumInfo,
    config: CumSumConfig,
) -> Plan:
    rows, inner = info.outter, info.inner
    dtype = call.source_type(dst=dst, src=src, **({"lastRow": last_row} if last_row else {}))
    call.require(rows and inner, f"needs at least one row and one column, but has {info}")
    _require_whole_blocks(call, 2, inner, dtype)
    x = call.read("src", src, rows, inner)
    sklansky = call.registers and config.algorithm is CumSumAlgorithm.CUMSUM_ALGORITHM_SKLANSKY
    if config.isLastAxis:
        sums = cumulative_sum(x, sklansky)
        most, least = row_advice.cumulative(rows, inner, dtype.itemsize, True)
        call.scratch(scratch, min(max(scratch.nbytes // least, 1) * least, most))
        call.passes = ceil_div(rows, scratch.nbytes // least * _TILE_ROWS)
    else:
        sums = cumulative_sum(x.swap(), sklansky).swap()
        call.scratch(scratch, row_advice.cumulative(rows, inner, dtype.itemsize, False)[0])
    if not call.registers and (config.isLastAxis or dtype == F32):
        sums = sums + 0
    elif not call.registers and not last_row:
        call.mask = Mask(True, rows * inner)
    call.write("dst", dst, sums, may_be=["src"])
    if last_row:
        call.write("lastRow", last_row, sums[-1], may_be=["src"])
    return call.plan()
