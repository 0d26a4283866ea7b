"""What a call on rows needs and leaves besides its result: scratch, the mask, its sources, and undefined bytes."""

from pathlib import Path

import numpy as np
import pytest
from library.harness import kinds

import npusim
from npusim import ascendc as ac
from tools.docs.launching import on_chip, scratch

A2, A5, F16, F32 = "ascend910b", "ascend950", np.float16, np.float32
AR, RA = ac.Pattern.Reduce.AR, ac.Pattern.Reduce.RA
SHAPE, N, ROOM = (4, 256), 1024, 8192
SOFT = ac.SoftMaxTilingFunc(SHAPE, 4, ROOM)
RMS = ac.GetRmsNormTilingInfo((1, *SHAPE), (1, *SHAPE), ROOM, 4)


def found(body, soc, dtype=F32):
    """The kinds of finding of `body(dst, src, other)`. A dry run must find the same."""
    x = np.linspace(1, 2, N).astype(dtype)
    real, dry = (on_chip(body, soc, [x.copy()], x, x, on_fault="report", dry=dry) for dry in (False, True))
    assert kinds(real) == kinds(dry)
    return kinds(real)


NEEDING_SCRATCH = {
    "SoftMax": lambda dst, src, _, tmp: ac.SoftMax(dst, src, tmp, SOFT, SHAPE * 2),
    "RmsNorm": lambda dst, src, gamma, tmp: ac.RmsNorm(dst, src, gamma, tmp, 1e-5, RMS),
    "ReduceSum": lambda dst, src, _, tmp: ac.ReduceSum(RA, dst, src, tmp, (16, 64), True),
    "Sum": lambda dst, src, _, tmp: ac.Sum(dst, src, tmp, (1, N, N)),
    "CumSum": lambda dst, src, last, tmp: ac.CumSum(dst, last, src, tmp, (16, 64)),
    "Gelu": lambda dst, src, _, tmp: ac.Gelu(dst, src, tmp, N),
    "Exp": lambda dst, src, _, tmp: ac.Exp(10, dst, src, tmp, N),
    "AscendQuant": lambda dst, src, _, tmp: ac.AscendQuant(
        dst.ReinterpretCast(np.int8), src, tmp, 1.0, 0.0, N
    ),
}


@pytest.mark.parametrize("name", NEEDING_SCRATCH)
def test_too_little_scratch_is_a_finding(name):
    assert found(lambda *t: NEEDING_SCRATCH[name](*t, scratch(16)), A2) == ["ub-overflow"]
    assert found(lambda *t: NEEDING_SCRATCH[name](*t, scratch(ROOM)), A2) == []


@pytest.mark.parametrize("name", NEEDING_SCRATCH)
def test_the_scratch_is_undefined_afterwards(name):
    def body(dst, src, other, call):
        tmp = scratch(ROOM)
        ac.Duplicate(tmp.ReinterpretCast(F32), 0, ROOM // 4)
        call(dst, src, other, tmp)
        ac.Adds(dst, tmp.ReinterpretCast(F32), 0, N)

    assert found(lambda *t: body(*t, NEEDING_SCRATCH[name]), A2) == ["uninitialized"]
    assert found(lambda *t: body(*t, lambda *_: None), A2) == []


@pytest.mark.parametrize("name", NEEDING_SCRATCH)
def test_scratch_that_is_the_source(name):
    def body(dst, _, other):
        tmp = scratch(2 * ROOM)
        ac.Duplicate(tmp.ReinterpretCast(F32), 1, ROOM // 2)
        NEEDING_SCRATCH[name](dst, tmp.ReinterpretCast(F32), other, tmp)

    assert found(body, A2) == ["overlap"]


def test_the_vendors_own_advice_can_be_too_little():
    advised = ac.GetSumMaxMinTmpSize(256, 4)[0]
    assert found(lambda dst, src, _: ac.Sum(dst, src, scratch(advised), (4, 256, 256)), A5) == ["suspicious"]
    assert found(lambda dst, src, _: ac.Sum(dst, src, scratch(advised), (1, 256, 256)), A5) == []


@pytest.mark.parametrize("reuse", [False, True])
def test_a_source_that_is_reused_is_gone(reuse, soc):
    def body(dst, src, other):
        ac.ReduceSum(RA, other, src, (16, 64), True, isReuseSource=reuse)
        ac.Adds(dst, src, 0, N)

    assert found(body, soc) == ["uninitialized"] * reuse


@pytest.mark.parametrize(("length", "expected"), [(61, ["uninitialized"]), (60, [])])
def test_an_undefined_element_spoils_its_row_but_padding_does_not(length, expected, soc):
    def body(dst, *_):
        src = scratch(256).ReinterpretCast(F32)
        ac.Duplicate(src, 1, 60)
        ac.Sum(dst, src, (1, 64, length))

    assert found(body, soc) == expected


def test_silu_works_in_its_dst_on_the_910b_and_gelu_does_not(soc):
    assert found(lambda dst, *_: ac.Silu(dst, dst, N), soc) == ["overlap" if soc == A2 else "portability"]
    assert found(lambda dst, *_: ac.Gelu(dst, dst, N), soc) == []
    assert found(lambda dst, *_: ac.SoftMax(dst, dst, SOFT, SHAPE * 2), soc) == []


@pytest.mark.parametrize(
    ("call", "lanes"),
    [
        (lambda dst, src: ac.Gelu(dst, src, N), 64),
        (lambda dst, src: ac.SoftMax(dst, src, SOFT, SHAPE * 2), 64),
        (lambda dst, src: ac.Sum(dst, src, (1, 320, 320)), 2),  # its last count, 5, as bits
    ],
)
def test_the_mask_that_the_910b_is_left_with(call, lanes):
    def body(out, dst, src):
        ac.SetVectorMask(F32, 0, 1)
        call(dst, src)
        ac.Duplicate(out, 1, ac.MASK_PLACEHOLDER, 1, 1, 8, isSetMask=False)

    out = np.zeros(64, F32)
    on_chip(body, A2, [out], *np.ones((2, N), F32))
    assert out.sum() == lanes


@pytest.mark.parametrize(
    "body",
    [
        lambda dst, src, _: ac.SoftMax(dst, src, SOFT, SHAPE * 2, isDataFormatNZ=True),
        lambda dst, src, _: ac.AscendQuant(dst.ReinterpretCast("float8_e5m2"), src, 1.0, 0.0, N),
        lambda dst, src, i: ac.TopK(
            *(dst, i.ReinterpretCast(np.int32), src, None, None, 8, ac.TopkTiling(), (1, 64, 64), True),
            config=ac.TopKConfig(ac.TopKAlgo.RADIX_SELECT),
        ),
    ],
)
def test_a_path_that_we_lack_says_so(body):
    assert found(body, A5) == ["not-modelled"]


@pytest.mark.parametrize(
    "body",
    [
        lambda dst, src, _: ac.Rint(dst, src, N),
        lambda dst, src, other: ac.SinCos(dst, other, src, N),
        lambda dst, src, _: ac.Clamp(dst, src, 0.0, 1.0, N),
        lambda dst, src, _: ac.IsNan(dst, src, N),
    ],
)
def test_a_call_that_only_the_950_has(body, soc):
    assert found(body, soc) == ["unsupported"] * (soc == A2)


def test_less_scratch_takes_more_time_and_gives_the_same_bits():
    def run(room):
        out, tiling = np.zeros(SHAPE, F32), ac.SoftMaxTilingFunc(SHAPE, 4, room)
        x = np.linspace(-3, 3, N, dtype=F32)
        return out, on_chip(
            lambda *t: ac.SoftMax(*t, scratch(room), tiling, SHAPE * 2), A2, [out], x, timing=True
        ).time_us

    (slow, long), (fast, short) = run(ac.GetSoftMaxMinTmpSize(SHAPE, 4, soc=A2)), run(ROOM)
    assert slow.tobytes() == fast.tobytes()
    assert long > short


def test_fmod_of_a_large_quotient_needs_compensation():
    x, y, outs = F32([1e20] * 8), F32([3.3] * 8), np.zeros((2, 8), F32)
    config = ac.FmodConfig(ac.FmodAlgo.ITERATION_COMPENSATION)
    on_chip(lambda *t: ac.Fmod(*t, 8, config=config), A5, [outs[0]], x, y)
    on_chip(lambda *t: ac.Fmod(*t, 8), A2, [outs[1]], x, y)
    assert outs[0, 0] == int(x[0]) * 2**22 % int(y[0] * 2**22) / 2**22 != outs[1, 0]


def test_blame_names_the_library_call():
    path = str(Path(__file__).parents[2] / "examples/swiglu.py")
    (variant,) = npusim.precision(path, soc=A2, dtype="float16", shape=(4, 64), blame=True).variants
    assert [line.instructions for line in variant.outputs["y"].blame.lines] == [("SwiGLU",)]


@pytest.mark.parametrize(("call", "spoils"), [(ac.Sign, True), (ac.Tanh, False)])
def test_a_call_that_selects_overwrites_the_compare_mask(call, spoils, soc):
    def body(dst, src, other):
        ac.SetCmpMask(src)
        call(other, src, N)
        ac.GetCmpMask(dst)

    assert found(body, soc) == ["uninitialized"] * (spoils and soc == A2)
