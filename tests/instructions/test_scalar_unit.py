"""Bit counts, scalar casts, the CTRL register, shapes and queries. The values are the manual's examples."""

import numpy as np
import pytest
from instructions.ub_harness import A2, A5, F16, F32, Undefined, kinds, ramp, result, verdict

import npusim
from npusim import ascendc as ac

ONES, MODE = 2**64 - 1, ac.RoundMode


def value_of(soc, call):
    values = []
    assert not npusim.launch(lambda: values.append(call()), soc=soc).findings
    return values[0]


@pytest.mark.parametrize(
    ("name", "leading", "results"),
    [
        ("GetBitCount", (1,), {0xFFFF: 16, -1: 64}),
        ("GetBitCount", (0,), {0xFFFF: 48}),
        ("GetSFFValue", (1,), {0x1000000000000100: 8, 0: -1, 0xFF00: 8, 0xFF: 0}),
        ("GetSFFValue", (0,), {ONES: -1, 0xFF00: 0, 0xFF: 8}),
        ("CountLeadingZero", (), {0x0100000000000020: 7, 0xFFFF: 48, 0: 64, ONES: 0}),
        ("CountBitsCntSameAsSignBit", (), {0: -1, -1: -1, 2**63 - 1: 0, -(2**63): 0, 1: 62, 0xF0 << 48: 7}),
        ("CountBitsCntSameAsSignBit", (), {0x0100000000000020: 6}),
    ],
)
def test_bit_counts(soc, name, leading, results):
    assert value_of(soc, lambda: {word: getattr(ac, name)(*leading, word) for word in results}) == results


def test_a_count_of_undefined_bits_is_undefined(soc):
    def body(words):
        count = ac.GetBitCount(1, words.GetValue(0))
        words.SetValue(0, count)
        words[count]

    assert kinds(soc, body, Undefined(4, np.uint64))[0] == "uninitialized"


def test_scalar_casts(soc):
    def cast(*arguments):
        return value_of(soc, lambda: ac.Cast(*arguments))

    narrow = cast(np.float32(3.14159))
    assert (narrow.dtype, float(narrow), cast(narrow).dtype, cast(narrow)) == (
        "bfloat16",
        3.140625,
        F32,
        3.140625,
    )
    assert f"{cast(F32, F16, MODE.CAST_ODD, 3.14159):.6f}" == "3.142578"
    modes = (MODE.CAST_ROUND, MODE.CAST_CEIL, MODE.CAST_FLOOR, MODE.CAST_RINT)
    assert [cast(F32, np.int32, mode, x) for x in (1.5, 2.5) for mode in modes] == [2, 2, 1, 2, 3, 3, 2, 2]
    assert verdict(soc, lambda: ac.Cast(F32, F16, MODE.CAST_RINT, 1.0)) == "unsupported"
    with pytest.raises(TypeError, match="takes a float32"):
        cast(1)


@pytest.mark.parametrize(("bit", "expected"), [(0, 65504), (1, np.inf)])
def test_bit_48_is_float_saturation(soc, bit, expected):
    def body(t):
        ac.SetCtrlSpr(48, 48, bit)
        ac.GetTPipePtr().Reset()
        assert (ac.GetCtrlSpr(48, 48), ac.GetSaturationFlag(ac.SaturationMode.FLOAT)) == (bit, not bit)
        ac.Add(t, t, t, 1)

    assert result(soc, body, np.array([60000], F16))[0] == expected


@pytest.mark.parametrize(
    ("undo", "expected"),
    [(lambda: None, 44), (lambda: ac.ResetCtrlSpr(59, 59), 255), (lambda: ac.GetTPipePtr().Reset(), 255)],
)
def test_bit_59_makes_casts_wrap(undo, expected):
    def body(dst, src):
        ac.SetCtrlSpr(59, 59, 1)
        undo()
        ac.Cast(dst, src, MODE.CAST_RINT, 1)

    assert result(A5, body, np.zeros(1, np.uint8), np.array([300], F16))[0] == expected


def test_the_bits_of_atomic_mode():
    def words():
        ac.SetAtomicMax(F16)
        yield ac.GetCtrlSpr(6, 8), ac.GetCtrlSpr(9, 10)
        ac.SetAtomicType(np.int32)
        yield ac.GetCtrlSpr(6, 8), ac.GetCtrlSpr(9, 10)
        ac.SetSaturationStrategy(ac.OverrideStrategy.USE_API)
        yield ac.GetCtrlSpr(60, 60), ac.GetSaturationStrategy()
        ac.InitSocState()
        yield ac.GetCtrlSpr(6, 10), ac.GetCtrlSpr(60, 60)

    assert value_of(A5, lambda: list(words())) == [(2, 1), (4, 1), (0, 0), (0, 1)]


@pytest.mark.parametrize(
    ("soc", "call", "found"),
    [
        (A2, lambda: ac.SetCtrlSpr(60, 60, 0), "unsupported"),
        (A2, lambda: ac.ResetCtrlSpr(48, 48), "unsupported"),
        (A5, lambda: ac.SetCtrlSpr(47, 48, 0), "unsupported"),
        (A5, lambda: ac.SetCtrlSpr(48, 48, 2), "out-of-range"),
        (A5, lambda: ac.SetCtrlSpr(53, 53, 1), "not-modelled"),
        (A5, lambda: ac.SetCtrlSpr(53, 53, 0), ""),
        (A2, lambda: ac.GetUBSizeInBytes(), "unsupported"),
        (A2, lambda: ac.Nop(), "unsupported"),
        (A5, lambda: ac.MarkStamp(ac.PIPE_V, 256), "out-of-range"),
        (A5, lambda: ac.ICachePreLoad(8), "portability"),
        (A5, lambda: ac.ICachePreLoad(7), ""),
        (A5, lambda: ac.Trap(), "assertion"),
        (A5, lambda: ac.Async(ac.EngineType.AIC, print), "not-modelled"),
        (A5, lambda: ac.Async(ac.EngineType.AIV, ac.Trap), "assertion"),
        (A5, lambda: ac.LocalMemAllocator(ac.Hardware.L1), "not-modelled"),
    ],
)
def test_what_each_chip_takes(soc, call, found):
    assert verdict(soc, call) == found


def test_queries():
    calls = (
        ac.GetSubBlockIdx,
        ac.GetSubBlockNum,
        ac.GetTaskRatio,
        ac.GetUBSizeInBytes,
        ac.GetICachePreloadStatus,
    )
    assert [value_of(A5, call) for call in calls] == [0, 1, 1, 248 * 1024, 0]


@pytest.mark.parametrize(("users", "found"), [(True, []), (False, ["out-of-bounds"])])
def test_the_system_workspace_lies_before_the_users(users, found):
    def kernel(x, y, workspace, tiling):
        system = ac.GetSysWorkSpacePtr()
        (ac.GetUserWorkspace(system) if users else system).SetValue(0, 7)
        y.SetValue(0, workspace.GetValue(0) if users else 7)

    def tiling(ctx):
        return npusim.Tiling(1, None, workspace_size=32)

    op = npusim.Operator("toy", inputs=["x"], outputs=["y"], dtypes=[F32], tiling=tiling, kernel=kernel)
    run = op.run(ramp(1), on_fault="report")
    assert ([finding.kind for finding in run.findings], run.outputs["y"][0]) == (found, 7)


def test_shape_info(soc, capsys):
    def body(t):
        t.SetShapeInfo(ac.ShapeInfo(2, (2, 4), ac.DataFormat.ND))
        info = t[8].GetShapeInfo()
        assert (info.shape[:2], info.originalShape[1], ac.GetShapeSize(info)) == ([2, 4], 4, 8)
        ac.DumpTensor(t, 1, 8, info)
        ac.DumpAccChkPoint(t, 56, 8, 2)

    result(soc, body, ramp(16))
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("[[0., 1., 2., 3.],", "desc=56", "[8., 9.]"))
    assert verdict(soc, lambda t: t.GetShapeInfo(), ramp(8)) == "uninitialized"


def test_the_cycle_counter_says_that_it_does_not_count():
    seen = []
    (finding,) = npusim.launch(lambda: seen.append(ac.GetSystemCycle())).findings
    assert (seen, finding.kind, finding.severity) == ([0], "not-modelled", "note")
