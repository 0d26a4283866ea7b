"""An input with no shape of its own follows the relation in the operator's cases."""

import numpy as np
import pytest

import npusim


def pair(*cases, accepts=lambda x, w: True):
    def infer(ctx):
        if not accepts(ctx.inputs["x"].shape, ctx.inputs["w"].shape):
            raise npusim.InputError("w does not fit")
        return ctx.inputs["x"]

    return npusim.Chain(
        "pair", inputs=("x", "w"), outputs="y", dtypes="float32", infer=infer, cases=cases,
        steps=lambda ctx, x, w: x, golden=lambda x, w: x,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("cases", "x", "w"),
    [
        ([], (4, 20), (4, 20)),
        ([((3, 8), (3, 8))], (2, 4, 20), (2, 4, 20)),
        ([((3, 8), (8,))], (4, 20), (20,)),
        ([((3, 8), (8,))], (2, 4, 20), (20,)),
        ([((8,), (8,)), ((3, 8), (8,))], (4, 20), (20,)),
        ([((3, 8), (3,))], (2, 4, 20), (2, 4)),
        ([((3, 8), (3, 1))], (4, 20), (4, 1)),
        ([((3, 8), (1, 8))], (2, 4, 20), (1, 1, 20)),
        ([((2, 3, 5, 7), (3,))], (4, 6, 8, 9), (6,)),
        ([((3, 8), (8, 5))], (4, 20), (20, 5)),
        ([((3, 8), (1,))], (4, 20), (1,)),
        ([((3, 8), ())], (4, 20), ()),
        ([((3, 8), (3, 4)), ((5, 6), (5, 3))], (4, 20), (4, 10)),
        ([((8, 8), (8,)), ((3, 5), (3,))], (4, 20), (4,)),
        ([((3, 8), (3, 8)), ((3, 8), (8,))], (4, 20), (4, 20)),
    ],
)
def test_the_relation_carries_over(cases, x, w):
    op = pair(*cases)
    for shape in (x, {"x": x}):
        assert npusim.run_operator(op, shape=shape).inputs["w"].shape == w
        assert npusim.precision(op, shape=shape).shapes == {"x": x, "w": w}


def test_the_operator_settles_a_case_that_can_be_read_in_two_ways():
    op = pair(((8, 8), (8,)), accepts=lambda x, w: w == x[:1])
    assert npusim.run_operator(op, shape=(4, 20)).inputs["w"].shape == (4,)
    assert npusim.precision(op, shape=(4, 20)).shapes["w"] == (4,)


def test_a_shape_of_its_own_wins_and_files_take_part(tmp_path):
    op = pair(((3, 8), (8,)))
    assert npusim.run_operator(op, shape={"*": (4, 20), "w": (7,)}).inputs["w"].shape == (7,)
    np.save(tmp_path / "x.npy", np.ones((4, 20), "f4"))
    np.ones(20, "f4").tofile(tmp_path / "w.bin")
    assert npusim.run_operator(op, inputs={"x": tmp_path / "x.npy"}).inputs["w"].shape == (20,)
    assert npusim.run_operator(op, inputs={"w": tmp_path / "w.bin"}, shape=(4, 20)).ok
