"""`diff` finds each planted difference with no hint, and none between twins."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from check import parts
from check.parts import SMALL_CHIP, TILE, buffers, copy, elementwise, split, tiles

import npusim
from npusim import ascendc as ac
from npusim.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"


def compare(a, b, **keywords):
    return npusim.diff(a, b, **{"soc": SMALL_CHIP, "effort": 0.05, "max_elements": 10_000} | keywords)


def thirds(on_tails=False, **keywords):
    """x / 3. With `on_tails`, a short tile after a full one multiplies by a rounded third instead."""

    def kernel(x, y, workspace, data):
        values, three = buffers(TILE, TILE)
        ac.Duplicate(three, 3.0, TILE)
        for number, (offset, count) in enumerate(tiles(data)):
            copy(values, x[offset], count)
            if on_tails and number and count < TILE:
                ac.Muls(values, values, 1 / 3, count)
            else:
                ac.Div(values, values, three, count)
            copy(y[offset], values, count)

    return elementwise(golden=lambda x: x / 3, kernel=kernel, **keywords)


def narrowing(mode, dtype):
    def kernel(x, y, workspace, data):
        wide, narrow = buffers(TILE, TILE)
        for offset, count in tiles(data):
            copy(wide, x[offset], count)
            ac.Cast(narrow.ReinterpretCast(y.dtype), wide, mode, count)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopyPad(y[offset], narrow.ReinterpretCast(y.dtype), (1, 2 * count, 0, 0, 0))

    return elementwise(kernel=kernel, golden=None, dtypes=[{"x": np.float32, "y": dtype}])


plain, on_tails = thirds(), thirds(on_tails=True)


def test_a_variant_that_differs_only_on_tail_tiles():
    result = compare(plain, on_tails)
    (difference,), (case,) = result.differences, result.comparisons
    (size,), (index,) = case.inputs["x"].shape, difference.position
    per_core = npusim.ceil_align(npusim.ceil_div(size, 4), 8)
    assert not result.ok and not result.same_bits and 4 * TILE < size <= 4 * (TILE + 16)
    for side in (difference.a, difference.b):
        assert (side.core, side.tile, side.file) == (index // per_core, 1, parts.__file__)
    assert difference.max_ulp == 1 and difference.a.bits != difference.b.bits
    assert case.a.accuracy["y"].max_ulp == 0 and case.b.accuracy["y"].ok


@pytest.mark.parametrize("dtype", ["int16", "float16", "bfloat16"])
def test_rint_against_round(dtype):
    rint, away = (narrowing(mode, dtype) for mode in (ac.RoundMode.CAST_RINT, ac.RoundMode.CAST_ROUND))
    (difference,) = compare(rint, away).differences
    assert abs(difference.b.value) > abs(difference.a.value) and difference.max_ulp == 1


def test_another_tiling_with_the_same_bits():
    def one_core(ctx):
        size = ctx.inputs["x"].size
        return npusim.Tiling(min(size, 1), parts.Split(size, size))

    result = compare(plain, thirds(tiling=one_core))
    assert result.ok and result.same_bits and result.cases > 20
    (case,) = result.comparisons
    assert (case.a.tiling["block_dim"], case.b.tiling["block_dim"]) == (4, 1)
    assert case.a.ub_used == case.b.ub_used == 2 * 4 * TILE and case.a.time_us < case.b.time_us


def test_an_edge_of_the_second_tiling_alone():
    def keyed(ctx):
        return npusim.Tiling(
            split(ctx).block_dim, split(ctx).data, key=int(1000 < ctx.inputs["x"].size < 1100)
        )

    other = elementwise(lambda y, x, n: ac.Muls(y, x, 2.0 + ac.TILING_KEY_IS(1), n), tiling=keyed)
    assert compare(parts.correct, other).comparisons[0].inputs["x"].shape == (1001,)


def test_an_error_on_one_side_is_no_pass():
    result = compare(parts.correct, parts.zero_tail)
    assert result.same_bits and not result.ok and result.faults[0].finding.message.startswith("in B: ")
    assert result.faults[0].command.startswith("npusim diff ")


def test_shapes_that_one_side_rejects_are_told():
    def picky(ctx):
        if ctx.inputs["x"].size > 100:
            raise npusim.InputError("too long")
        return split(ctx)

    assert "only B rejects these arguments: too long" in str(compare(plain, thirds(tiling=picky)))


def test_each_side_keeps_its_own_default_and_can_be_set_alone():
    def scaled(default):
        def tiling(ctx):
            return npusim.Tiling(split(ctx).block_dim, split(ctx).data, key=ctx.attrs["k"])

        return elementwise(
            lambda y, x, n: ac.Muls(y, x, 2.0 + ac.TILING_KEY_IS(1), n), tiling=tiling, attrs={"k": default}
        )

    assert not compare(scaled(0), scaled(1), shape=(9,)).same_bits
    assert compare(scaled(0), scaled(1), shape=(9,), attrs={"k": 1}).same_bits
    assert not compare(scaled(0), None, shape=(9,), attrs={"b.k": 1}).same_bits


def test_another_dtype_of_an_output():
    a, b = (narrowing(ac.RoundMode.CAST_RINT, dtype) for dtype in ("int16", "float16"))
    assert "int16[4] in A and float16[4] in B" in compare(a, b, shape=(4,)).differences[0].message


def test_the_printed_command_repeats_the_difference(capsys):
    words = ["diff", f"{__file__}:plain", f"{__file__}:on_tails", "--soc", "ascend910b", "--json"]
    assert main([*words, "--effort", "0.2", "--max-elements", "20000", "--seed", "2"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert (found["ok"], found["same_bits"]) == (False, False) and found["cases"] > 0
    assert main([*shlex.split(found["differences"][0]["command"])[1:], "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["differences"] == found["differences"]


def test_one_operator_on_two_chips(capsys):
    chips = ["--soc", "ascend910b", "--soc", "ascend950", "--shape", "5000", "--dtype", "float32"]
    assert main(["diff", str(EXAMPLES / "add.py"), *chips]) == 0
    text = capsys.readouterr().out
    assert "Ascend910B1" in text and "Ascend950PR_9589" in text and "estimated time" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tan", "nothing to compare"),
        ("tan atan_grad", "like inputs"),
        ("tan tan --attr colour=1", "no attribute 'colour'"),
        ("tan tan --edge-values", "need a shape"),
        ("tan --soc ascend910b --soc ascend950 --soc ascend950", "not 3"),
        ("tan tan -D X", "neither operator"),
    ],
)
def test_bad_arguments(capsys, words, message):
    assert main(["diff", *words.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_pyasc_kernel_against_its_python_twin():
    twin = elementwise(lambda y, x, n: ac.Muls(y, x, 3.0, n))
    assert compare(EXAMPLES / "scale_pyasc.py", twin, effort=0.02, max_elements=2000).ok
