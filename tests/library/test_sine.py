"""Sin and Cos against a scalar twin, written from the bit patterns of the vendor's constants."""

import math
import struct

import numpy as np
import pytest
from library.harness import assert_same_bits, compute, floats

ONE_OVER_PI, HALF_PI, HALF_PI_REST = floats(0x3EA2F983, 0x3FC90FDB, 0xB33BBD2E).tolist()
PI = floats(0x40490000, 0x3A7D8000, 0x35288000, 0x2F05C000, 0xA9E7B967).tolist()
C4, C3, C2, C1 = floats(0x362ED04C, 0xB94FB63B, 0x3C088758, 0xBE2AAAA5).tolist()


def f(x):
    """To float32. One sum or product of two floats may go through a double on the way."""
    return struct.unpack("f", struct.pack("f", x))[0]


def polynomial(r, k):
    z = f(r * r)
    p = f(z * C4)
    for c in (C3, C2, C1):
        p = f(f(p + c) * z)
    return f(f(p + 1) * r) * (-1 if k % 2 else 1)


def twin_sin(x, soc):
    turns = f(x * ONE_OVER_PI)
    k = round(turns) if soc == "ascend950" else int(math.copysign(math.floor(abs(turns) + 0.5), turns))
    for part in PI[:4]:
        x = f(x - f(k * part))
    return polynomial(x, k)


def twin_cos(x, soc):
    k = round(f(f(x * ONE_OVER_PI) + 0.5))
    x = f(f(f(x - f(k * PI[0])) - f(k * PI[1])) + HALF_PI)
    for part in PI[2:]:
        x = f(x - f(k * part))
    return max(min(polynomial(f(x + HALF_PI_REST), k), 1.0), -1.0)


def samples():
    random = np.random.default_rng(1)
    quarters = (np.arange(-200, 200) * np.pi / 2).astype(np.float32)
    neighbours = [np.nextafter(quarters, np.float32(way)) for way in (-np.inf, np.inf)]
    spread = [random.uniform(-limit, limit, 1000) for limit in (1e-3, 10, 65504)]
    return np.concatenate([quarters, *neighbours, *spread, [-0.0, 1e-40]]).astype(np.float32)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(("name", "twin"), [("Sin", twin_sin), ("Cos", twin_cos)])
def test_equals_the_scalar_twin(name, twin, dtype, soc):
    x = samples().astype(dtype)
    assert_same_bits(compute(name, soc, x), [twin(value, soc) for value in x.tolist()])


@pytest.mark.parametrize(("chip", "bits"), [("ascend910b", 0x3F800000), ("ascend950", 0x3F800001)])
def test_the_chips_break_the_tie_at_half_pi_differently(chip, bits):
    assert_same_bits(compute("Sin", chip, floats(0x3FC90FDB)), floats(bits))


def test_the_values_printed_in_the_manual():
    """From the examples of the AscendC API reference; its others were computed on a host, 1 ULP away."""
    x = np.array([-0.44476402, -0.38648438, -0.73223037, -0.57837343, 0.5976324], np.float32)
    expected = [-0.43024486, -0.37693444, -0.66853, -0.5466626, 0.56268686]
    assert_same_bits(compute("Sin", "ascend910b", x), expected)
    (cosine,) = compute("Cos", "ascend910b", np.array([0.84544605], np.float32))
    assert f"{cosine:.7f}" == "0.6633976"


@pytest.mark.parametrize(("name", "exact"), [("Sin", math.sin), ("Cos", math.cos)])
def test_radian_reduction_holds_for_every_exponent(name, exact):
    x = floats(*np.random.default_rng(2).integers(0, 2**32, 8000))
    x = x[np.isfinite(x)]
    expected = np.array([exact(value) for value in x.tolist()])
    np.testing.assert_allclose(
        compute(name, "ascend950", x, algorithm="RADIAN_REDUCTION"), expected, rtol=2e-7
    )
    assert not np.allclose(compute(name, "ascend950", x), expected, atol=0.1)
