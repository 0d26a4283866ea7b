"""The names that shipped kernels use are present, and a name that is not says whose gap it is."""

import pytest
from instructions.ub_harness import A2, launch, ramp

import npusim
from npusim import ascendc as ac

#: Every name that the 164 memory-based community operators of ops-math (commit c41933244) call.
FUNCTIONS = """
    GetBlockIdx GetBlockNum DataCopy DataCopyPad DataCopyParams DataCopyExtParams DataCopyPadParams
    DataCopyPadExtParams ToFloat PipeBarrier SetFlag WaitFlag GetTPipePtr Cast Duplicate Add Sub Mul Div Max Min And
    Adds Muls Maxs Mins Abs Exp Ln Sqrt Compare CompareScalar Select Gather ArithProgression SyncAll SetAtomicAdd
    SetAtomicNone DataCacheCleanAndInvalid InitGlobalMemory ReduceMax ReduceSum ShiftLeft ShiftRight Not Axpy
    Reciprocal CreateVecIndex UnaryRepeatParams Floor Ceil Trunc Sin Cos Log Asinh GatherMask GatherMaskParams
    ResetMask Or Compares MulAddDst Rsqrt SetDeqScale SetAtomicMax SetAtomicMin GetUserWorkspace SetSysWorkspace
    BroadCast Sign Round Tan Asin Acos Atan Acosh SetMaskCount SetMaskNorm SetVectorMask SetCmpMask SetPadValue
    WholeReduceMax WholeReduceMin Copy CopyRepeatParams TransDataTo5HD TransDataTo5HDParams Sort Concat Extract
    MrgSort MrgSortSrcList AlignUp
"""
METHODS = {
    ac.TPipe: "InitBuffer FetchEventID AllocEventID",
    ac.TQue: "AllocTensor FreeTensor EnQue DeQue",
    ac.TBuf: "Get GetWithOffset",
    ac.LocalTensor: "ReinterpretCast GetValue SetValue GetPhyAddr SetSize GetSize",
    ac.GlobalTensor: "SetGlobalBuffer GetValue SetValue GetPhyAddr",
    ac.ListTensorDesc: "GetDataPtr",
}


def test_every_name_that_community_kernels_call_is_modelled():
    missing = [name for name in FUNCTIONS.split() if name not in ac.__all__]
    missing += [name for owner, names in METHODS.items() for name in names.split() if name not in dir(owner)]
    assert missing == []


@pytest.mark.parametrize(
    "body",
    [lambda t: ac.Mmad(t, t, t, None), lambda t: ac.Nd2NzParams(), lambda t: ac.GetTPipePtr().GetBaseAddr(0)],
)
def test_a_vendor_name_that_we_lack_is_our_gap(body):
    with pytest.raises(npusim.KernelFault, match=r"not-modelled.*the gap is ours"):
        launch(A2, body, ramp(8))


@pytest.mark.parametrize(
    ("body", "meant"),
    [
        (lambda t: ac.Reducesum, "ReduceSum"),
        (lambda t: ac.data_copy_pad, "DataCopyPad"),
        (lambda t: t.Getvalue, "GetValue"),
    ],
)
def test_a_misspelt_name_gets_a_suggestion(body, meant):
    with pytest.raises(AttributeError, match=f"did you mean '{meant}'"):
        launch(A2, body, ramp(8))
