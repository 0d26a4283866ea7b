"""Every way of broadcasting is tried, for any input, and only where the operator means it."""

import itertools

import numpy as np
import pytest
from check import parts
from check.parts import search

import npusim
from npusim import ascendc as ac


def adder(wrong=None, inputs=("x", "y"), rank=3, checks=True):
    """The sum of its inputs, on the scalar unit. It is off by one if the shapes have the pattern `wrong`."""

    def infer(ctx):
        shapes = [spec.shape for spec in ctx.inputs.values()]
        if max(map(len, shapes)) != rank or any(np.prod(shape) > 60 for shape in shapes):
            raise npusim.InputError("not this shape")
        return npusim.Spec(np.broadcast_shapes(*shapes) if checks else shapes[0], np.float32)

    def kernel(*arguments):
        *sources, z, _, (shapes, full) = arguments
        places = [np.broadcast_to(np.arange(np.prod(s, dtype=int)).reshape(s), full).flat for s in shapes]
        extra = np.float32(min(full, default=0) > 1 and [tuple(n > 1 for n in s) for s in shapes] == wrong)
        for i, at in enumerate(zip(*places, strict=True)):
            z.SetValue(i, sum((t.GetValue(int(k)) for t, k in zip(sources, at, strict=True)), extra))
        ac.PipeBarrier(ac.PIPE_ALL)

    def tiling(ctx):
        return npusim.Tiling(1, ([spec.shape for spec in ctx.inputs.values()], ctx.outputs["z"].shape))

    return npusim.Operator(
        "adder", inputs=inputs, outputs="z", dtypes=np.float32, infer=infer, tiling=tiling, kernel=kernel,
        golden=lambda *tensors: sum(tensors), tolerance=npusim.Tolerance(1e-5, 1e-5),
    )  # fmt: skip


def test_the_report_lists_every_pattern_of_two_inputs():
    result = search(adder(), effort=0.01, max_elements=64)
    assert result.ok, str(result)
    wanted = set()
    for owners in itertools.product(("xy", "x", "y"), repeat=3):
        x, y = (
            [axis if name in own else "1" for axis, own in zip("abc", owners, strict=True)] for name in "xy"
        )
        wanted.add(f"x[{','.join(x)}] y[{','.join(y)}]")
    wanted = wanted - {"x[a,b,c] y[a,b,c]"} | {"x[] y[a,b,c]", "x[b,1] y[a,1,c]"}
    assert wanted <= set(result.coverage[0].broadcasts) and "broadcasting: x[" in str(result)


@pytest.mark.parametrize(
    "wrong",
    [
        [(False, True, False), (True, False, True)],
        [(True, True, True), (True, True, True), (True, False)],
    ],
)
def test_a_fault_in_one_pattern(wrong):
    op = adder(wrong, inputs=("x", "y", "w")[: len(wrong)])
    failure = search(op, effort=0.01, max_elements=64, fail_fast=True).failures[0]
    assert [tuple(n > 1 for n in spec.shape) for spec in failure.inputs.values()] == wrong


def test_an_operator_that_checks_nothing_is_not_taken_to_broadcast():
    op = parts.elementwise(ac.Add, np.add, ("x", "b"), infer=lambda ctx: ctx.inputs["x"])
    result = search(op, effort=0.02, max_elements=600)
    assert result.ok and not any("a" in pattern for pattern in result.coverage[0].broadcasts)
