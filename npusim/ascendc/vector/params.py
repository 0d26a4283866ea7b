"""The enumerations and parameter structs of these instructions."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from npusim.ascendc.types.structs import Field, Reserved, Struct


class CMPMODE(IntEnum):
    LT = 0
    GT = 1
    EQ = 2
    LE = 3
    GE = 4
    NE = 5


class SELMODE(IntEnum):
    #: Two tensors, and the same mask bits for every repeat.
    VSEL_CMPMASK_SPR = 0
    VSEL_TENSOR_SCALAR_MODE = 1
    VSEL_TENSOR_TENSOR_MODE = 2


class ReduceType(IntEnum):
    NONE = -1
    SUM = 0
    MAX = 1
    MIN = 2


class ReduceOrder(IntEnum):
    ORDER_VALUE_INDEX = 0
    ORDER_INDEX_VALUE = 1
    ORDER_ONLY_VALUE = 2
    ORDER_ONLY_INDEX = 3


class TransposeType(IntEnum):
    """The basic Transpose takes ND2ND_B16, NCHW2NHWC and NHWC2NCHW. The others are for the library's."""

    TRANSPOSE_TYPE_NONE = 0
    TRANSPOSE_NZ2ND_0213 = 1
    TRANSPOSE_NZ2NZ_0213 = 2
    TRANSPOSE_NZ2NZ_012_WITH_N = 3
    TRANSPOSE_NZ2ND_012_WITH_N = 4
    TRANSPOSE_NZ2ND_012_WITHOUT_N = 5
    TRANSPOSE_NZ2NZ_012_WITHOUT_N = 6
    TRANSPOSE_ND2ND_ONLY = 7
    TRANSPOSE_ND_UB_GM = 8
    TRANSPOSE_GRAD_ND_UB_GM = 9
    TRANSPOSE_ND2ND_B16 = 10
    TRANSPOSE_NCHW2NHWC = 11
    TRANSPOSE_NHWC2NCHW = 12
    TRANSPOSE_ND2ND_021 = 13
    TRANSPOSE_ND2ND_102 = 14
    TRANSPOSE_ND2ND_210 = 15
    TRANSPOSE_ND2NZ_WITH_INTLV = 16


class GatherMaskMode(IntEnum):
    """Both versions work alike on these chips."""

    VERSION_V1 = 0
    VERSION_V2 = 1


class CopyRepeatParams(Struct):
    """Start-to-start strides in 32 B blocks. Unlike elsewhere, the block strides default to 0."""

    __slots__ = ()
    dstStride: Field = Field(16)
    srcStride: Field = Field(16)
    dstRepeatSize: Field = Field(12, default=8)
    srcRepeatSize: Field = Field(12, default=8)


class BrcbRepeatParams(Struct):
    """Start-to-start strides of dst, in 32 B blocks."""

    __slots__ = ()
    dstBlkStride: Field = Field(16, default=1)
    dstRepStride: Field = Field(16, default=8)
    blockNumber: Field = Reserved(32, default=8)
    src0BlkStride: Field = Reserved(8, default=1)
    src1BlkStride: Field = Reserved(8, default=1)
    src0RepStride: Field = Reserved(8, default=8)
    src1RepStride: Field = Reserved(8, default=8)
    repeatStrideMode: Field = Reserved(1)
    strideSizeMode: Field = Reserved(1)


class GatherMaskParams(Struct):
    """The repeats of GatherMask, and start-to-start strides in 32 B blocks. src1 is the pattern."""

    __slots__ = ()
    src0BlockStride: Field = Field(8, default=1)
    repeatTimes: Field = Field(16)
    src0RepeatStride: Field = Field(16, default=8)
    src1RepeatStride: Field = Field(8, default=8)


class TransDataTo5HDParams(Struct):
    """Strides are in 32 B blocks. The two halves matter only to 8-bit types."""

    __slots__ = ()
    dstHighHalf: Field = Field(1)
    srcHighHalf: Field = Field(1)
    repeatTimes: Field = Field(8, default=1)
    dstRepStride: Field = Field(16)
    srcRepStride: Field = Field(16)


class TransposeParamsExt(Struct):
    """The shape of the source, and the transposition."""

    __slots__ = ()
    nSize: Field = Field(16)
    cSize: Field = Field(12)
    hSize: Field = Field(12)
    wSize: Field = Field(12)
    transposeType: Field = Field(8, default=TransposeType.TRANSPOSE_ND2ND_B16)


@dataclass(slots=True, init=False)
class MrgSortSrcList:
    """`([dtype,] src1, src2, src3, src4)`: up to four sorted lists of (score, index) records."""

    src1: Any
    src2: Any
    src3: Any
    src4: Any

    def __init__(
        self, *lists: Any, src1: Any = None, src2: Any = None, src3: Any = None, src4: Any = None
    ) -> None:
        if lists and isinstance(lists[0], type | np.dtype):
            lists = lists[1:]
        if len(lists) > 4:
            raise TypeError(f"a MrgSortSrcList holds at most 4 lists, not {len(lists)}")
        self.src1, self.src2, self.src3, self.src4 = *lists, *(src1, src2, src3, src4)[len(lists) :]


@dataclass(slots=True)
class MrgSort4Info:
    """The lists' lengths in records. `validBit` is 3, 7 or 15, for two, three or four lists."""

    elementLengths: list[int] = field(default_factory=lambda: [0, 0, 0, 0])
    ifExhaustedSuspension: bool = False
    validBit: int = 0
    repeatTimes: int = 1
