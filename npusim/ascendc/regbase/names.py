"""`ac.Reg`: the registers and their instructions, under the vendor's present names and its older ones."""

# ruff: noqa: F401
from npusim.ascendc import missing
from npusim.ascendc.regbase.aligned import DataCopy, LoadAlign, LocalMemBar, StoreAlign
from npusim.ascendc.regbase.arithmetic import (
    Abs,
    AbsSub,
    Add,
    AddC,
    Adds,
    And,
    Axpy,
    Compare,
    Compares,
    Div,
    Exp,
    LeakyRelu,
    Ln,
    Log,
    Max,
    Maxs,
    Min,
    Mins,
    Mul,
    MulAddDst,
    MulDstAdd,
    Mull,
    Muls,
    Neg,
    Not,
    Or,
    Prelu,
    Relu,
    ShiftLeft,
    ShiftLefts,
    ShiftRight,
    ShiftRights,
    Sqrt,
    Sub,
    SubC,
    Xor,
)
from npusim.ascendc.regbase.casts import Cast, ExpSub, MulsCast, Truncate
from npusim.ascendc.regbase.enums import (
    CastTrait,
    DataCopyMode,
    DivSpecificMode,
    ExpSpecificMode,
    GatherMaskMode,
    HighLowPart,
    HistogramsBinType,
    HistogramsType,
    IndexOrder,
    LnSpecificMode,
    LoadDist,
    LogSpecificMode,
    MaskDist,
    MaskMergeMode,
    MaskPattern,
    MemType,
    PairReduce,
    PostLiteral,
    RegLayout,
    RegTrait,
    RegTraitNumOne,
    RegTraitNumTwo,
    SatMode,
    SqrtSpecificMode,
    StoreDist,
)
from npusim.ascendc.regbase.indexed import Gather, GatherB, Scatter
from npusim.ascendc.regbase.masks import CreateMask, MaskGenWithRegTensor, MoveMask, UpdateMask
from npusim.ascendc.regbase.rearranging import (
    Arange,
    ClearSpr,
    DeInterleave,
    Duplicate,
    Interleave,
    Move,
    Pack,
    Select,
    Squeeze,
    UnPack,
)
from npusim.ascendc.regbase.reductions import (
    Histograms,
    PairReduceElem,
    Reduce,
    ReduceDataBlock,
    ReduceMax,
    ReduceMaxWithDataBlock,
    ReduceMin,
    ReduceMinWithDataBlock,
    ReduceSum,
    ReduceSumWithDataBlock,
    Unsqueeze,
)
from npusim.ascendc.regbase.registers import (
    AddrReg,
    CreateAddrReg,
    MaskReg,
    RegTensor,
    UnalignReg,
    UnalignRegForLoad,
    UnalignRegForStore,
)
from npusim.ascendc.regbase.unaligned import (
    DataCopyUnAlign,
    Load,
    LoadUnAlign,
    LoadUnAlignPre,
    Store,
    StoreUnAlign,
    StoreUnAlignPost,
)
from npusim.ascendc.vector.params import ReduceType

DataCopyUnAlignPre, DataCopyUnAlignPost = LoadUnAlignPre, StoreUnAlignPost
DataCopyGather, DataCopyGatherB, DataCopyScatter = Gather, GatherB, Scatter
FusedAbsSub, FusedExpSub, FusedMulDstAdd, FusedMulsCast = AbsSub, ExpSub, MulDstAdd, MulsCast
MaskAnd, MaskOr, MaskXor, MaskNot, MaskSel, MaskMov, Copy = And, Or, Xor, Not, Select, Move, Move
MaskPack, MaskUnPack, MaskInterleave, MaskDeInterleave = Pack, UnPack, Interleave, DeInterleave
AddCarryOut, SubCarryOut, AddCarryOuts, SubCarryOuts = Add, Sub, AddC, SubC
CompareScalar, Mula, GatherMask, PrefixSum, PairReduceSum = (
    Compares,
    MulAddDst,
    Squeeze,
    Unsqueeze,
    PairReduceElem,
)

__all__ = [name for name in dir() if name[0].isupper()]

_NOT_MODELLED = ("Log2", "Log10", "Log2SpecificMode", "Log10SpecificMode")


def __getattr__(name: str) -> missing.Unmodelled:
    if name in _NOT_MODELLED:
        return missing.Unmodelled(f"Reg.{name}")
    return missing.lookup("Reg", name, __all__, "Reg.")
