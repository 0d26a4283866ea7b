"""Ascend 950's bitwise and logical calls, and Fma."""

import numpy as np
import pytest

from npusim import ascendc as ac
from tools.docs.launching import on_chip


def result(name, dtype, *inputs):
    out = np.zeros(len(inputs[0]), dtype)
    assert not on_chip(lambda *t: getattr(ac, name)(*t, out.size), "ascend950", [out], *inputs).findings
    return out.tolist()


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_bits(dtype):
    a, b = np.array([[12, -1], [10, 5]], dtype)
    assert [result(f"Bitwise{name}", dtype, a, b) for name in ("And", "Or", "Xor")] == [
        [8, 5],
        [14, -1],
        [6, -6],
    ]
    assert result("BitwiseNot", dtype, a) == [-13, 0]


@pytest.mark.parametrize("dtype", [np.bool_, np.int64, np.float16])
def test_truth(dtype):
    a, b = np.array([[0, 0, 2, -4], [0, 1, 0, 1]]).astype(dtype)
    tables = [result(f"Logical{name}", np.bool_, a, b) for name in ("And", "Or", "Xor")]
    assert tables == [[0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]]
    assert result("LogicalNot", np.bool_, a) == [1, 1, 0, 0]


def test_fma_keeps_the_low_bits_of_its_product():
    x = np.float32([1 + 2**-12])
    assert result("Fma", np.float32, x, x, np.float32([-1])) == [2**-11 + 2**-24]
