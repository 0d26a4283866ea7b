"""Data with structure, and the faults that only it shows."""

import numpy as np
import pytest
from check import parts
from check.parts import elementwise

import npusim
from npusim.host.inputs.structure import STRUCTURES, with_structure


def structured(kind, shape=(3, 4, 5), dtype=np.float32, limits=(-2, 2)):
    x = np.random.default_rng(0).uniform(*limits, shape).astype(dtype)
    return with_structure(parts.correct, {"x": x}, kind, 0, {"x": limits})["x"]


def test_what_each_structure_holds():
    for x in (structured("zeros"), structured("constant")):
        assert {*x[0].flat, *x[:, 0].flat, *x[:, :, 0].flat} == {x[0, 0, 0]}
        assert np.unique(x[1:, 1:, 1:]).size == 2 * 3 * 4
    assert not structured("zeros", (7,)).any() and structured("constant").all()
    assert np.unique(structured("ties")).size == 3
    *rest, last = structured("outlier").flat
    assert last == 2 and max(map(abs, rest)) <= 2 / 64
    assert not (structured("short").view(np.uint32) % 2**11).any()


@pytest.mark.parametrize("kind", STRUCTURES)
@pytest.mark.parametrize(
    ("dtype", "limits"), [(np.float16, (3, 9)), (np.uint8, (2, 7)), (np.int32, (-9, -4))]
)
@pytest.mark.parametrize("shape", [(), (0, 3), (6, 7)])
def test_a_structure_keeps_to_the_range_dtype_and_shape(kind, dtype, limits, shape):
    x = structured(kind, shape, dtype, limits)
    assert (x.dtype, x.shape) == (dtype, shape) and ((limits[0] <= x) & (x <= limits[1])).all()


def test_an_unknown_structure():
    with pytest.raises(npusim.InputError, match="did you mean 'zeros'"):
        npusim.run_operator(elementwise(), structure="zero")
