"""AtanGrad's bits. NumPy's float32 multiply, add and divide are correctly rounded, so they are the oracle."""

import concurrent.futures

import ml_dtypes
import numpy as np
import pytest

import npusim
from npusim.kernels.atan_grad import atan_grad

BF16 = ml_dtypes.bfloat16
DTYPES = [np.float32, np.float16, BF16]


def inputs(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    return [np.asarray(rng.uniform(-2, 2, shape)).astype(dtype) for _ in range(2)]


def expected(x, dy):
    x32 = x.astype(np.float32)
    with np.errstate(all="ignore"):
        return np.asarray(dy.astype(np.float32) / (x32 * x32 + np.float32(1))).astype(x.dtype)


@pytest.mark.parametrize(
    "shape", [(), (0,), (4, 0, 2), (1024,), (1025,), (2, 1, 3, 2, 1, 2, 5, 3), (700_001,)]
)
@pytest.mark.parametrize("dtype", DTYPES)
def test_bits(dtype, shape, soc):
    x, dy = inputs(shape, dtype)
    run = atan_grad.run(x, dy, soc=soc)
    assert run.ok and all(finding.severity == "note" for finding in run.findings)
    dx = run.outputs["dx"]
    assert (dx.shape, dx.dtype, dx.tobytes()) == (shape, dtype, expected(x, dy).tobytes())


@pytest.mark.parametrize(
    "view", [lambda a: a.T, lambda a: a[::-1, ::3], lambda a: np.broadcast_to(a[:, :1], a.shape)]
)
def test_strided_inputs_are_read_in_place_and_left_alone(view):
    x, dy = map(view, inputs((301, 203), np.float16))
    before = x.tobytes()
    assert atan_grad(x, dy).tobytes() == expected(x, dy).tobytes()
    assert x.tobytes() == before


def test_the_published_sample(soc):
    x = np.linspace(-2, 2, 32, dtype=np.float32).reshape(4, 8)
    exact = 1 / (1 + x.astype(np.float64) ** 2)
    assert np.max(np.abs(atan_grad(x, np.ones_like(x), soc=soc) - exact) / exact) < 10 * 2**-13


def test_a_square_that_overflows_gives_zero():
    assert atan_grad(np.float32([1e20, -np.inf]), np.float32([3, 3])).tolist() == [0, 0]


def test_without_upcast_every_step_rounds_to_float16(soc):
    x, dy = inputs(5000, np.float16)
    assert atan_grad(x, dy, upcast=False, soc=soc).tobytes() == (dy / (x * x + np.float16(1))).tobytes()


def test_floor_and_ceil_bracket_the_float32_result(soc):
    x, dy = inputs(5000, np.float16)
    wide = expected(x.astype(np.float32), dy.astype(np.float32))
    low, high = (atan_grad(x, dy, round_mode=mode, soc=soc) for mode in ("floor", "ceil"))
    assert np.all((low <= wide) & (wide <= high) & (high <= np.nextafter(low, np.float16(np.inf))))


def test_the_reciprocal_estimate_fails_the_standard_on_910b_only():
    x, dy = inputs(50_000, np.float32)
    assert [f.kind for f in atan_grad.run(x, dy, divide="reciprocal").findings if f.severity == "error"] == [
        "mismatch"
    ]
    assert atan_grad.run(x, dy, divide="reciprocal", soc="ascend950").ok


def test_bfloat16_arithmetic_is_unsupported_on_910b():
    with pytest.raises(npusim.KernelFault) as fault:
        atan_grad(*inputs(64, BF16), upcast=False)
    finding = fault.value.finding
    assert (finding.kind, finding.source) == ("unsupported", "ac.Mul(tmp, x, x, count)")


def test_runs_repeat_exactly_even_when_faulty_and_in_threads():
    x, dy = inputs(100_000, np.float32)

    def once(_):
        run = atan_grad.run(x, dy, overrides={"totalNum": 99_990}, on_fault="report")
        return run.outputs["dx"].tobytes(), [finding.to_dict() for finding in run.findings]

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        first, *others = pool.map(once, range(4))
    assert "unwritten-output" in [finding["kind"] for finding in first[1]]
    assert others == [first] * 3


@pytest.mark.parametrize(
    ("x", "dy", "keywords", "cause"),
    [
        (np.zeros(3, "f4"), np.zeros(4, "f4"), {}, "shapes must be equal"),
        (np.zeros(3, "f4"), np.zeros(3, "f2"), {}, "dtype"),
        (np.zeros(3), np.zeros(3), {}, "float64"),
        (np.zeros((1,) * 9, "f4"), np.zeros((1,) * 9, "f4"), {}, "rank 9"),
        (np.zeros(3, "f4"), np.zeros(3, "f4"), {"divide": "fast"}, "div, reciprocal"),
        (np.zeros(3, "f4"), np.zeros(3, "f4"), {"upcats": True}, "did you mean 'upcast'"),
        (np.zeros(3, "f4"), np.zeros(3, "f4"), {"soc": "ascend1"}, "ascend1"),
        (np.zeros(3, "f4"), np.zeros(3, "f4"), {"overrides": {"tile": 1}}, "no field 'tile'"),
    ],
)
def test_bad_arguments_name_their_cause(x, dy, keywords, cause):
    with pytest.raises(npusim.InputError, match=cause):
        atan_grad(x, dy, **keywords)
