import math

import numpy as np
import pytest

from npusim.formats.cases import Tensor, Values
from npusim.formats.cases.data import make_tensor, make_value

INF = math.inf


def draw(dtype, kind, *parameters, extras=(), count=100_000, seed=0):
    return make_tensor(Tensor((count,), dtype, Values(kind, parameters, extras)), np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("kind", "parameters", "mean", "std"),
    [
        ("uniform", (-5, 7), 1, 12 / math.sqrt(12)),
        ("normal", (30, 30, 4, 4), 30, 4),
        ("laplace", (1, 2), 1, 2 * math.sqrt(2)),
        ("beta", (2, 6), 0.25, math.sqrt(12 / (64 * 9))),
        ("relu", (-1, 1), 0.25, math.sqrt(1 / 6 - 1 / 16)),
        ("tanh", (-1, 1), 0, math.sqrt(1 - math.tanh(1))),
        ("sigmoid", (-2, 2), 0.5, math.sqrt(1 - math.tanh(1)) / 2),
    ],
)
def test_moments(kind, parameters, mean, std):
    values = draw("float32", kind, *parameters)
    assert values.mean() == pytest.approx(mean, abs=std / 50)
    assert values.std() == pytest.approx(std, rel=0.02)


def test_softmax_and_triangular():
    assert draw("float64", "softmax", 900, 901).sum() == pytest.approx(1)
    values = draw("float64", "triangular", 2, 3)
    assert values.min() >= 2 and values.max() <= 3
    assert math.sqrt(1 / 24) - 0.01 < values.std() < math.sqrt(1 / 18) + 0.01


def test_the_seed_decides_the_bytes():
    first, again, other = (draw("bfloat16", "uniform", -1, 1, seed=seed).tobytes() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_an_unbounded_range_is_every_finite_size_and_both_infinities(dtype):
    values = draw(dtype, "uniform", -INF, INF, extras=(math.nan, -0.0), count=999).astype(np.float64)
    assert [(values == INF).sum(), (values == -INF).sum(), np.isnan(values).sum()] == [1, 1, 1]
    assert np.signbit(values[values == 0]).any()
    assert values[np.isfinite(values)].max() > 60_000


def test_integer_ranges_are_closed_and_stay_in_the_type():
    assert set(draw("int8", "uniform", -2, 2)) == {-2, -1, 0, 1, 2}
    assert set(draw("uint8", "uniform", -5, 2)) == {0, 1, 2}
    assert set(draw("bool", "uniform", -5, 5)) == {False, True}
    assert draw("uint64", "uniform", -INF, INF).max() == 2**64 - 1
    assert set(draw("int32", "uniform", math.nan, math.nan)) == {0}
    assert set(draw("int8", "normal", 500, 500, 1, 1)) == {127}


def test_constants_listed_values_and_files(tmp_path):
    assert np.isnan(draw("float16", "uniform", math.nan, math.nan)).all()
    assert draw("int64", "listed", 2**60 + 1, 2, count=2).tolist() == [2**60 + 1, 2]
    np.float16([1, 2]).tofile(tmp_path / "x.bin")
    assert draw("float16", "file", str(tmp_path / "x.bin"), count=2).tolist() == [1, 2]
    assert draw("float16", "uniform", 0, 1, extras=(INF,), count=0).size == 0
    three = Tensor((), "int64", Values("uniform", (2.5, 3.5)))
    assert make_value((1, three), np.random.default_rng(0)) == (1, 3)


def test_a_strided_view():
    tensor = Tensor((2, 3), "bfloat16", Values("listed", tuple(range(15))), strides=(1, 4), offset=5)
    assert make_tensor(tensor, np.random.default_rng(0)).tolist() == [[5, 9, 13], [6, 10, 14]]
