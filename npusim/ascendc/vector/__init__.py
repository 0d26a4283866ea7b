"""The vector instructions that are not lane by lane: reductions, masks, rearrangements and sorting."""

# ruff: noqa: F401
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # npusim.ascendc exports these, and imports each on first use
    from npusim.ascendc.vector.algorithms import (
        DEFAULT_DIV_CONFIG,
        DEFAULT_EXP_CONFIG,
        DEFAULT_LN_CONFIG,
        DEFAULT_RECIPROCAL_CONFIG,
        DEFAULT_RSQRT_CONFIG,
        DEFAULT_SQRT_CONFIG,
        DivAlgo,
        DivConfig,
        ExpAlgo,
        ExpConfig,
        LnAlgo,
        LnConfig,
        LogAlgo,
        LogConfig,
        ReciprocalAlgo,
        ReciprocalConfig,
        RsqrtAlgo,
        RsqrtConfig,
        SqrtAlgo,
        SqrtConfig,
    )
    from npusim.ascendc.vector.compare import Compare, Compares, CompareScalar, GetCmpMask, SetCmpMask
    from npusim.ascendc.vector.fill import Brcb, Copy
    from npusim.ascendc.vector.flexible import DEFAULT_BINARY_CONFIG, BinaryConfig
    from npusim.ascendc.vector.gather import Gather, GatherMask
    from npusim.ascendc.vector.groups import (
        BlockReduceMax,
        BlockReduceMin,
        BlockReduceSum,
        PairReduceSum,
        ReduceDataBlock,
        ReducePairElem,
        ReduceRepeat,
        RepeatReduceSum,
        WholeReduceMax,
        WholeReduceMin,
        WholeReduceSum,
    )
    from npusim.ascendc.vector.index import CreateVecIndex
    from npusim.ascendc.vector.params import (
        CMPMODE,
        SELMODE,
        BrcbRepeatParams,
        CopyRepeatParams,
        GatherMaskMode,
        GatherMaskParams,
        MrgSort4Info,
        MrgSortSrcList,
        ReduceOrder,
        ReduceType,
        TransDataTo5HDParams,
        TransposeParamsExt,
        TransposeType,
    )
    from npusim.ascendc.vector.reduce import GetAccVal, GetReduceRepeatSumSpr, ReduceMax, ReduceMin, ReduceSum
    from npusim.ascendc.vector.select import Select
    from npusim.ascendc.vector.sort import (
        Concat,
        Extract,
        GetConcatTmpSize,
        GetMrgSortResult,
        GetSortLen,
        GetSortOffset,
        GetSortTmpSize,
        MrgSort,
        Sort,
        Sort32,
    )
    from npusim.ascendc.vector.transpose import NCHW_CONV_ADDR_LIST_SIZE, TransDataTo5HD, Transpose
