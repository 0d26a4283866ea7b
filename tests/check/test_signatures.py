"""Operators of every form: each correct one passes, and its twin with a fault does not."""

from dataclasses import replace

import numpy as np
import pytest
from check import parts
from check.parts import elementwise, search, split

import npusim
from npusim import ascendc as ac


def passes(op, **keywords):
    result = search(op, **{"effort": 0.02, "strict": True, "max_elements": 1100} | keywords)
    assert result.ok, str(result)
    return result


def first_failure(op, **keywords):
    return search(op, fail_fast=True, **keywords).failures[0]


@pytest.mark.parametrize(("checks", "cases"), [(False, None), (True, [{"x": (8, 8), "bias": (8,)}])])
def test_one_rank_and_related_shapes(checks, cases):
    result = passes(parts.bias_add(checks, cases=cases), max_elements=4000)
    assert result.coverage[0].ranks == [2] and result.rejected
    assert first_failure(parts.bias_add(checks, buffer=512, cases=cases)).shape == (1, 513)


def test_only_multiples_are_taken():
    def tiling(ctx):
        if ctx.inputs["x"].size % 64:
            raise npusim.InputError("the size must be a multiple of 64")
        return split(ctx)

    assert passes(elementwise(tiling=tiling), max_elements=10_000).coverage[0].tiles_with_data >= 3
    assert first_failure(elementwise(tiling=tiling, tiles=parts.tail_by_remainder)).shape == (1024,)


def test_rejecting_everything_is_no_pass():
    def tiling(ctx):
        raise npusim.InputError("never")

    result = search(elementwise(tiling=tiling))
    assert not result.ok and not result.failures and result.cases == 0 < result.rejected
    with pytest.raises(AssertionError, match=r"(?s)nothing was tested.*never"):
        npusim.assert_correct(elementwise(tiling=tiling))


def test_an_optional_input_is_left_out_too():
    def op(alone):
        def compute(y, *rest):
            return ac.Add(y, *rest) if len(rest) == 3 else ac.Adds(y, rest[0], alone, rest[1])

        inputs = ["x", npusim.Input("b", optional=True)]
        return elementwise(compute, lambda x, b: x if b is None else x + b, inputs)

    passes(op(0.0))
    failure = first_failure(op(1.0))
    assert failure.inputs["b"] is None and "b=none" in failure.command


def test_a_tensor_list_has_several_lengths():
    passes(parts.add_n())
    assert [spec.shape for spec in first_failure(parts.two_at_most).inputs["xs"]] == [(1,)] * 3


def test_an_input_that_the_tiling_reads():
    passes(parts.times_k())
    # Its twin with a fault is in test_command.py.


@pytest.mark.parametrize("keywords", [{}, {"golden": None}])
def test_indices_stay_within_their_table(keywords):
    passes(parts.take(**keywords))
    assert not search(parts.take(shift=1, **keywords), fail_fast=True).ok


def test_every_choice_of_an_attribute_is_tried_and_no_variant():
    def op(attr):
        def tiling(ctx):
            return replace(split(ctx), key=int(ctx.attrs["mode"] == "fast"))

        compute = lambda y, x, n: ac.Muls(y, x, 2.0 + ac.TILING_KEY_IS(1), n)  # noqa: E731
        return elementwise(compute, tiling=tiling, attrs={"mode": attr})

    choices = npusim.Attr("exact", choices=("exact", "slow", "fast"))
    assert first_failure(op(choices)).attrs == {"mode": "fast"}
    passes(op(choices), attrs={"mode": "slow"})
    passes(op(npusim.Attr("exact", variants=("exact", "fast"))))


def test_a_chain():
    def chain(second):
        return npusim.Chain(
            "twice", inputs=["x"], outputs=["y"], dtypes=[np.float32], golden=lambda x: 4 * x,
            steps=lambda ctx, x: ctx.call(second, ctx.call(parts.correct, x)),
        )  # fmt: skip

    passes(chain(parts.correct))
    assert first_failure(chain(parts.zero_tail)).shape == (993,)


def test_a_kernel_that_cannot_run_dry():
    def compute(y, x, count):
        assert x.numpy()[0] is not None
        parts.double(y, x, count)

    passes(elementwise(compute))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"dtype": "int8"}, "it takes float32"),
        ({"soc": "ascend1"}, "unknown chip"),
        ({"attrs": {"k": 1}}, "no attribute 'k'"),
        ({"ranges": {"z": (0, 1)}}, "no input 'z'"),
        ({"ranges": {"x": (1, 0)}}, "finite low"),
        ({"effort": 0}, "above 0"),
        ({"seed": -1}, "0 or more"),
        ({"jobs": 0}, "1 or more"),
        ({"colour": 1}, "no option 'colour'"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(npusim.InputError, match=message):
        search(parts.correct, **keywords)
