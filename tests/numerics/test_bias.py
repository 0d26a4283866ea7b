import numpy as np
import pytest

from npusim.numerics.bias import one_sided

EXACT = np.random.default_rng(0).uniform(-2, 2, 1000)


@pytest.mark.parametrize(
    ("mode", "whole"), [("CAST_TRUNC", np.trunc), ("CAST_FLOOR", np.floor), ("CAST_CEIL", np.ceil)]
)
def test_a_directed_rounding_is_named(mode, whole):
    step = 2.0 ** (np.floor(np.log2(np.abs(EXACT))) - 10)
    assert one_sided((whole(EXACT / step) * step).astype(np.float16), EXACT).mode == mode


@pytest.mark.parametrize("error", np.linspace(0.1, 1.5, 15))
def test_a_row_that_is_scaled_by_one_rounded_factor_is_not(error):
    assert one_sided((EXACT * (1 - error * 2.0**-11)).astype(np.float16), EXACT) is None
