"""Data with structure, and the faults that only it shows."""

import numpy as np
import pytest
from check import parts
from check.parts import elementwise, search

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


def by_row(function, golden):
    """Applies a function to each row of 2 to 40 elements, on the scalar unit."""

    def infer(ctx):
        x = ctx.inputs["x"]
        if x.ndim != 2 or not (1 < x.shape[1] <= 40 and 0 < x.shape[0] <= 3):
            raise npusim.InputError("not this shape")
        return x

    def kernel(x, y, workspace, shape):
        for start in range(0, shape[0] * shape[1], shape[1]):
            for i, value in enumerate(function([x.GetValue(start + i) for i in range(shape[1])])):
                y.SetValue(start + i, value)

    return elementwise(
        golden=golden, infer=infer, kernel=kernel, tiling=lambda ctx: npusim.Tiling(1, ctx.inputs["x"].shape),
        tolerance=npusim.Tolerance(1e-2, 1e-2), inputs=[npusim.Input("x", range=(0.25, 2))],
    )  # fmt: skip


@pytest.mark.parametrize("epsilon", [0, 1e-6])
def test_a_row_of_equal_values_is_tried(epsilon):
    def scaled(row):
        return [(value - min(row)) / (max(row) - min(row) + np.float32(epsilon)) for value in row]

    op = by_row(scaled, lambda x: (x - x.min(1)[:, None]) / (np.ptp(x, axis=1)[:, None] + 1e-6))
    result = search(op, effort=0.02)
    assert result.ok == bool(epsilon)
    assert result.coverage[0].structures == ["zeros", "constant", "ties", "outlier"]


def test_the_command_of_a_fault_that_needs_a_structure_repeats_it():
    def marked(row):
        return [np.float32(len(row) > 20 and len(set(row)) == 3)] * len(row)

    op = by_row(marked, np.zeros_like)
    failure = search(op, effort=0.02, fail_fast=True).failures[0]
    assert "--structure ties" in failure.command
    assert not npusim.run_operator(op, shape=failure.shape, structure="ties").ok
    assert npusim.run_operator(op, shape=failure.shape).ok
