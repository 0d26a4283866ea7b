"""What every element-wise function does as a call: overloads, types, undefined bytes, overlap and order."""

import ml_dtypes
import numpy as np
import pytest
from library.harness import assert_same_bits, buffer, compute, findings, kinds, recorded, simulate

import npusim
from npusim import ascendc as ac
from npusim.numerics.library import FUNCTIONS

UNARY = [name for name in FUNCTIONS if name != "Power"]
WITHOUT_SCRATCH, NEED_A_COUNT = ("Log", "Log10"), ("Floor", "Ceil", "Round")
BOTH = pytest.mark.parametrize("dtype", [np.float32, np.float16])
X = np.linspace(0.1, 0.9, 200, dtype=np.float32)


def inputs(name, dtype=np.float32):
    return (X + 2 * (name == "Acosh")).astype(dtype)


def test_the_library_names_that_community_kernels_use_are_all_modelled():
    names = "ArithProgression InitGlobalMemory BroadCast Floor Ceil Trunc Round Sign Log Sin Cos Tan"
    assert set(f"{names} Asin Acos Atan Asinh Acosh Tanh Sigmoid Erf Power".split()) <= set(ac.__all__)


@BOTH
@pytest.mark.parametrize("name", UNARY)
def test_every_overload_gives_the_same_bits(name, dtype, soc):
    x, call = inputs(name, dtype), getattr(ac, name)
    expected = compute(name, soc, x)
    overloads = [lambda dst, src, tmp: call(dst, src, calCount=ac.uint32_t(200))]
    if name not in WITHOUT_SCRATCH:
        overloads.append(lambda dst, src, tmp: call(dst, src, tmp, 200))
    if name not in NEED_A_COUNT:
        overloads.append(lambda dst, src, tmp: call(dst, src))
    if name not in NEED_A_COUNT + WITHOUT_SCRATCH:
        overloads.append(lambda dst, src, tmp: call(dst, src, tmp))
    for overload in overloads:

        def body(pipe, dst, src, overload=overload):
            overload(dst, src, buffer(pipe, np.uint8, 3072))  # several chunks on the 910b

        out, run = simulate(body, soc, x, x)
        assert not run.findings
        assert_same_bits(out, expected)
    assert findings(body, soc, x, x) == []


@pytest.mark.parametrize("operands", ["tensors", "scalar base", "scalar exponent"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32])
def test_every_overload_of_power(operands, dtype, soc):
    x, y = np.full(64, 3, dtype), np.full(64, 2, dtype)
    for with_scratch in (False, True):
        for count in ((), (64,)):

            def body(pipe, dst, base, exponent, with_scratch=with_scratch, count=count):
                scratch = [buffer(pipe, np.uint8, 2048)] if with_scratch else []
                base = 3 if operands == "scalar base" else base
                ac.Power(dst, base, 2 if operands == "scalar exponent" else exponent, *scratch, *count)

            out, run = simulate(body, soc, x, x, y)
            assert not run.findings
            np.testing.assert_allclose(out, 9, rtol=3e-7)


@pytest.mark.parametrize("name", NEED_A_COUNT)
def test_the_roundings_that_need_a_count_say_so(name):
    with pytest.raises(TypeError, match="no overload without a count"):
        simulate(lambda pipe, dst, src: getattr(ac, name)(dst, src), "ascend910b", X, X)


def test_elements_past_the_count_are_kept(soc):
    def body(pipe, dst, src):
        ac.Duplicate(dst, 7, 200)
        ac.Ceil(dst, src, 13)

    assert simulate(body, soc, X, X)[0].tolist() == [1] * 13 + [7] * 187


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        (lambda dst, src: ac.Sin(dst, src, 201), "out-of-bounds"),
        (lambda dst, src: ac.Sin(dst, src[1], 8), "misaligned"),
        (lambda dst, src: ac.Sin(dst, src, -1), "out-of-range"),
        (lambda dst, src: ac.Sin(dst.ReinterpretCast(np.float16), src, 8), "unsupported"),
        (lambda dst, src: ac.Sin(dst, src, dst[128], 8), "unsupported"),
    ],
)
def test_a_wrong_argument_is_a_finding_at_the_callers_line(call, kind, soc):
    first = simulate(lambda pipe, dst, src: call(dst, src), soc, X, X)[1].findings[0]
    assert (first.kind, first.file, first.line) == (kind, __file__, call.__code__.co_firstlineno)


@pytest.mark.parametrize("name", UNARY)
def test_no_function_takes_bfloat16(name, soc):
    x = X.astype(ml_dtypes.bfloat16)
    run = simulate(lambda pipe, dst, src: getattr(ac, name)(dst, src, 200), soc, x, x)[1]
    assert kinds(run)[0] == "unsupported"
    assert "float16, float32" in run.findings[0].message


def test_a_count_of_zero_does_nothing(soc):
    out, run = simulate(lambda pipe, dst, src: ac.Sin(src, src, 0) or src, soc, X, X)
    assert kinds(run) == ["portability"]
    assert_same_bits(out, X)


def test_only_ascend950_takes_a_config():
    def body(pipe, dst, src):
        ac.Tanh(dst, src, 200, config=ac.TanhConfig(ac.TanhAlgo.SUBSECTION_COMPENSATION))

    assert findings(body, "ascend950", X, X) == []
    assert findings(body, "ascend910b", X, X) == ["unsupported"]
    with pytest.raises(TypeError, match="TanhConfig"):
        simulate(lambda pipe, dst, src: ac.Tanh(dst, src, config=ac.SinConfig()), "ascend950", X, X)


@pytest.mark.parametrize("name", UNARY)
def test_undefined_lanes_stay_in_their_lanes(name, soc):
    def body(pipe, dst, src, filled):
        partly, result = buffer(pipe, np.float32, 256), buffer(pipe, np.float32, 256)
        ac.Adds(partly, src, 0, filled)
        getattr(ac, name)(result, partly, 256)
        return result

    x = inputs(name)
    assert findings(body, soc, x, x, 200) == []
    assert findings(body, soc, x, x, 199) == ["uninitialized"]


@pytest.mark.parametrize(("defined", "expected"), [(True, []), (False, ["uninitialized"])])
def test_the_scalar_of_power_may_come_from_getvalue(defined, expected, soc):
    def body(pipe, dst, src):
        ac.Power(dst, src, (src if defined else buffer(pipe, np.float32, 8)).GetValue(0), 200)

    assert findings(body, soc, X, X) == expected


@BOTH
@pytest.mark.parametrize("name", UNARY)
def test_in_place(name, dtype, soc):
    """Asin, Acos and Sign write dst before they last read src, on the 910b. The others are only forbidden."""
    x = inputs(name, dtype)
    out, run = simulate(lambda pipe, dst, src: getattr(ac, name)(src, src, 200) or src, soc, x, x)
    if name in ("Asin", "Acos", "Sign") and soc == "ascend910b":
        assert kinds(run) == ["overlap"]
    else:
        assert kinds(run) == ([] if name in ("Round", "Trunc") else ["portability"])
        assert_same_bits(out, compute(name, soc, x))


def test_a_dst_ahead_of_its_source_is_an_error_and_one_behind_is_not(soc):
    assert findings(lambda pipe, dst, src: ac.Tanh(src[8], src, 192) or src, soc, X, X) == ["overlap"]
    out, run = simulate(lambda pipe, dst, src: ac.Tanh(src, src[8], 192) or src, soc, X, X)
    assert kinds(run) == ["portability"]
    assert_same_bits(out[:192], compute("Tanh", soc, X[8:]))


def test_power_in_place_loses_the_sign_of_its_base_on_ascend910b():
    def body(pipe, dst, src):
        ac.Power(src, src, 3, 200)
        return src

    assert kinds(simulate(body, "ascend910b", X, X)[1]) == ["portability"]
    assert kinds(simulate(body, "ascend910b", X, -X)[1]) == ["portability", "overlap"]
    assert kinds(simulate(body, "ascend950", X, -X)[1]) == ["portability"]


@pytest.mark.parametrize("name", ["Sin", "Cos"])
def test_reusing_the_source_spoils_it_on_ascend910b(name):
    def body(pipe, dst, src, stored):
        getattr(ac, name)(dst, src, 200, isReuseSource=True)
        return (dst, src)[stored]

    assert_same_bits(simulate(body, "ascend910b", X, X, 0)[0], compute(name, "ascend910b", X))
    assert findings(body, "ascend910b", X, X, 0) == []
    assert findings(body, "ascend910b", X, X, 1) == ["uninitialized"]
    assert findings(body, "ascend950", X, X, 1) == []
    assert findings(lambda pipe, dst, src: body(pipe, src, src, 0), "ascend910b", X, X) == ["overlap"]


def test_ascend910b_leaves_the_mask_full_and_ascend950_leaves_it_alone():
    def body(pipe, dst, src):
        ac.Duplicate(dst, 0, 200)
        ac.SetVectorMask(np.float32, 5)
        ac.Sigmoid(buffer(pipe, np.float32, 200), src, 200)
        ac.Adds(dst, dst, 1, ac.MASK_PLACEHOLDER, 1, (1, 1, 8, 8), isSetMask=False)
        ac.ResetMask()

    assert simulate(body, "ascend910b", X, X)[0].sum() == 64
    assert simulate(body, "ascend950", X, X)[0].sum() == 5


@BOTH
@pytest.mark.parametrize("name", UNARY)
def test_without_auto_sync_the_functions_own_barriers_count(name, dtype):
    """The vendor's Acos, Log and Log10 end without a barrier, and in float32 so do Log2, Floor and Round."""

    def body(pipe, dst, src, barrier_before):
        ac.Adds(src, src, 0, 200)
        if barrier_before:
            ac.PipeBarrier(ac.PIPE_V)
        getattr(ac, name)(dst, src, 200)
        if not barrier_before:
            ac.PipeBarrier(ac.PIPE_V)
        ac.Adds(dst, dst, 0, 200)

    x = inputs(name, dtype)
    open_end = name in ("Acos", "Log", "Log10") or (
        dtype == np.float32 and name in ("Log2", "Floor", "Round")
    )
    assert findings(body, "ascend910b", x, x, True, auto_sync=False) == ["race"] * open_end
    assert findings(body, "ascend910b", x, x, False, auto_sync=False) == ["race"] * (name != "Sigmoid")


def test_tan_needs_no_barriers_between_sin_cos_and_div():
    assert npusim.load_operator("tan").run(X, auto_sync=False).ok


@BOTH
@pytest.mark.parametrize("name", UNARY)
def test_blame_gets_the_function_without_any_error(name, dtype, soc):
    x = inputs(name, dtype)
    instruction, _ = recorded(name, lambda pipe, dst, src: getattr(ac, name)(dst, src, 200), soc, x, x)
    shadow = x.astype(np.float64)
    instruction.exact(shadow, shadow)
    assert_same_bits(shadow, FUNCTIONS[name].ideal(x.astype(np.float64)))


def test_blame_keeps_the_order_of_powers_operands(soc):
    for body, expected in (
        (lambda pipe, dst, src: ac.Power(dst, 2, src), 32),
        (lambda pipe, dst, src: ac.Power(dst, src, 2), 25),
    ):
        instruction, scalars = recorded("Power", body, soc, X, X)
        shadow = np.empty(200)
        instruction.exact(np.full(200, 5.0), *scalars, shadow)
        assert set(shadow) == {expected}
