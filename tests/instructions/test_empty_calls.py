"""A call with no work still has its addresses checked."""

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

F32, U8, U32 = np.float32, np.uint8, np.uint32
SCALAR_MODE = ac.SELMODE.VSEL_TENSOR_SCALAR_MODE

#: Each takes the tensor in question, a sound one, and one in GM.
CALLS = {
    "dst": lambda t, ok, gm: ac.Duplicate(t, 0, 0),
    "src1": lambda t, ok, gm: ac.Add(ok, ok, t, 0),
    "repeatTime": lambda t, ok, gm: ac.Abs(ok, t, 64, 0, (1, 1, 8, 8)),
    "mask": lambda t, ok, gm: ac.Abs(t, ok, 0, 1, (1, 1, 8, 8)),
    "Cast": lambda t, ok, gm: ac.Cast(ok.ReinterpretCast(np.float16), t, ac.RoundMode.CAST_RINT, 0),
    "Compare": lambda t, ok, gm: ac.Compare(t.ReinterpretCast(U8), ok, ok, ac.CMPMODE.LT, 0),
    "Select": lambda t, ok, gm: ac.Select(ok, t.ReinterpretCast(U8), ok, 0.0, SCALAR_MODE, 0),
    "Copy": lambda t, ok, gm: ac.Copy(t, ok, 64, 0, (1, 1, 8, 8)),
    "Brcb": lambda t, ok, gm: ac.Brcb(t, ok, 0, (1, 8)),
    "Gather": lambda t, ok, gm: ac.Gather(t, ok, ok.ReinterpretCast(U32), 0, 64, 0, 8),
    "GatherMask": lambda t, ok, gm: ac.GatherMask(ok, t, 1, False, 0, (1, 0, 8, 0)),
    "WholeReduceSum": lambda t, ok, gm: ac.WholeReduceSum(ok, t, 64, 0, 1, 1, 8),
    "Sort32": lambda t, ok, gm: ac.Sort32(t, ok, ok.ReinterpretCast(U32), 0),
    "TransDataTo5HD": lambda t, ok, gm: ac.TransDataTo5HD([t] * 16, [ok] * 16, (False, False, 0, 0, 0)),
    "load": lambda t, ok, gm: ac.DataCopy(t, gm, 0),
    "store": lambda t, ok, gm: ac.DataCopyPad(gm, t, ac.DataCopyExtParams(0, 4)),
    "within UB": lambda t, ok, gm: ac.DataCopy(ok, t, 0),
}


def alarms(soc, call, byte=0, element=0):
    def kernel(gm):
        ok = ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 64)
        call(ok[byte // 4], ok, gm[element])

    run = npusim.launch(kernel, np.zeros(64, F32), soc=soc, on_fault="report")
    return [finding.kind for finding in run.findings if finding.severity != "note"]


@pytest.mark.parametrize("name", CALLS)
def test_an_address_in_ub(soc, name):
    top = npusim.load_soc(soc).ub_physical
    found = [alarms(soc, CALLS[name], byte) for byte in (256, top - 32, top, -32, 4)]
    assert found == [[], [], ["out-of-bounds"], ["out-of-bounds"], ["misaligned"]]


@pytest.mark.parametrize("name", ["load", "store"])
def test_an_address_in_gm(soc, name):
    found = [alarms(soc, CALLS[name], element=element) for element in (0, 64, 100, 10_000, -8)]
    assert found == [[], [], [], ["suspicious"], ["suspicious"]]


@pytest.mark.parametrize(
    "call",
    [
        lambda t, ok, gm: ac.ReduceSum(ok, t, ok, 0),
        lambda t, ok, gm: ac.ReduceMax(ok, t, ok, 0),
        lambda t, ok, gm: ac.Gather(t, ok, ok.ReinterpretCast(U32), 0, 0),
        lambda t, ok, gm: ac.CreateVecIndex(t, 0, 0),
    ],
)
def test_a_call_that_returns_before_its_first_instruction_uses_no_address(call):
    assert alarms("ascend910b", call, npusim.load_soc("ascend910b").ub_physical) == []
