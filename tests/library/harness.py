"""Runs a library function the way a user does."""

import numpy as np

from npusim.machine.soc import load_soc
from npusim.numerics.library import FUNCTIONS


def compute(name, soc, *inputs, algorithm=""):
    out = np.empty_like(next(x for x in inputs if np.ndim(x)))
    with np.errstate(all="ignore"):
        FUNCTIONS[name].program(out.dtype, load_soc(soc).rules, algorithm)(
            *[np.asarray(x, out.dtype) for x in inputs], out
        )
    return out


def floats(*patterns):
    return np.array(patterns, np.uint32).view(np.float32)


def assert_same_bits(actual, expected):
    """Any NaN matches any other, but -0 does not match +0."""
    expected = np.asarray(expected, actual.dtype)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))
