"""Each kind of fault is found with no hint, at a smallest shape that is worked out here from the code."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from check import parts
from check.parts import TILE, Pipeline, elementwise, search, split, tiles

import npusim
from npusim import ascendc as ac


def found(op, **keywords):
    result = search(op, fail_fast=True, **keywords)
    assert not result.ok
    return result.failures[0]


def test_the_plain_operator_passes_and_says_what_it_covered():
    result = search(parts.correct, strict=True, effort=0.05, max_elements=2**33)
    assert result.ok and not result.notes
    (covered,), (waste,) = result.coverage, result.waste
    assert covered.tiles_with_data >= 3 and covered.cores == 4 and covered.largest > 2**32
    assert len(covered.tails) == 3 and covered.ranks == [0, 1, 2, 3, 4]
    assert waste.ub_used == 2 * TILE * 4 and waste.idle_cores == 0
    assert "first and last cores only" in str(result)


def test_a_remainder_of_zero_shrinks_to_the_first_shape_that_has_one():
    failure = found(parts.zero_tail)
    # A core first gets a whole tile when a quarter of the elements, rounded up to 8, is 256.
    assert (failure.finding.kind, failure.shape) == ("unwritten-output", (4 * (TILE - 8) + 1,))


def test_a_fault_at_one_small_length():
    failure = found(elementwise(lambda y, x, n: ac.Muls(y, x, 2.0 if n % 8 != 5 else 3.0, n)))
    assert (failure.finding.kind, failure.shape, failure.smallest) == ("mismatch", (5,), False)
    failure = found(elementwise(lambda y, x, n: ac.Muls(y, x, 2.0, n - (n % 8 == 5))))
    assert (failure.finding.kind, failure.shape, failure.smallest) == ("uninitialized", (5,), True)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_fault_in_half_of_the_values_shrinks_to_one_element(sign):
    assert found(elementwise(golden=lambda x: 2 * sign * abs(x))).shape == (1,)


def test_a_wrong_offset_in_the_third_tile():
    def kernel(x, y, workspace, data):
        pipeline = Pipeline(1, x.dtype)
        for number, (offset, count) in enumerate(tiles(data)):
            pipeline.step(y[offset], [x[offset - TILE * (number > 1)]], count, parts.double)

    failure = found(elementwise(kernel=kernel))
    assert (failure.finding.kind, failure.shape) == ("mismatch", (4 * 2 * TILE + 1,))


@pytest.mark.parametrize(("field", "first"), [(ac.uint16_t, 2**16), (ac.int32_t, 2**31)])
def test_a_tiling_field_that_wraps(field, first):
    @dataclass
    class Narrow:
        total: field
        per_core: int

    op = elementwise(tiling=lambda ctx: npusim.Tiling(split(ctx).block_dim, Narrow(**vars(split(ctx).data))))
    failure = found(op, max_elements=2**33)
    assert (failure.finding.kind, failure.shape) == ("integer-overflow", (first,))
    if first > 2**16:
        assert search(op, max_elements=first - 1, effort=0.02).ok


def test_an_offset_that_wraps_in_silence():
    def wrapped(data):
        return ((int(ac.uint32_t(offset % 2**32) << 2) // 4, count) for offset, count in tiles(data))

    failure = found(elementwise(tiles=wrapped), max_elements=2**33)
    assert failure.finding.kind == "core-race" and 2**30 < failure.shape[0] < 2**31


@pytest.mark.parametrize("factor", [0, 1])
def test_cores_that_store_the_same_bytes_are_judged_with_data(factor):
    def overlapping(data):  # each core but the first begins 8 elements early
        yield from [(ac.GetBlockIdx() * data.per_core - 8, 8)] if ac.GetBlockIdx() > 1 else []
        yield from tiles(data)

    def compute(y, x, count):
        ac.Muls(y, x, 2.0 + factor * ac.GetBlockIdx(), count)

    result = search(elementwise(compute, None, tiles=overlapping), effort=0.02, fail_fast=True)
    assert result.ok != factor
    assert [item.finding.kind for item in result.failures + result.warnings] == ["core-race"]


def test_equal_stores_do_not_keep_the_search_to_small_shapes():
    def overlapping(data):
        yield from [(0, 1)] if ac.GetBlockIdx() else []
        yield from tiles(data)

    result = search(elementwise(tiles=overlapping), effort=0.02)
    assert result.ok and [item.finding.kind for item in result.warnings] == ["core-race"]
    assert "only small shapes" not in str(result)


def row_maximum(dropped=0, stale=False, tile=4096):
    def infer(ctx):
        if ctx.inputs["x"].ndim != 2 or not ctx.inputs["x"].size:
            raise npusim.InputError("x is a matrix")
        return npusim.Spec(ctx.inputs["x"].shape[:1], np.float32)

    def tiling(ctx):
        rows, columns = ctx.inputs["x"].shape
        return npusim.Tiling(min(rows, 4), {"rows": rows, "columns": columns, "tile": tile})

    def kernel(x, y, workspace, data):
        (values, work, one, best), columns = parts.buffers(tile, tile, 8, 8), data["columns"]
        for row in range(ac.GetBlockIdx(), data["rows"], 4):
            ac.Duplicate(best, -np.inf, 8)
            for start in range(0, max(1, columns - dropped), tile):
                count = min(tile, columns - start)
                parts.copy(values, x[(row % 4 if stale and start else row) * columns + start], count)
                ac.ReduceMax(one, values, work, count)
                ac.Max(best, best, one, 1)
            parts.copy(y[row], best, 1)

    return elementwise(golden=lambda x: x.max(1), infer=infer, tiling=tiling, kernel=kernel)


def test_a_maximum_that_drops_a_last_tile_of_one_element():
    assert found(row_maximum(dropped=1), max_elements=20_000).shape == (1, 4097)
    assert search(row_maximum(), effort=0.02, max_elements=20_000).ok


def test_a_wrong_offset_in_a_later_tile_of_a_later_row():
    rows, columns = found(row_maximum(stale=True, tile=256), effort=0.2, max_elements=10**5).shape
    assert rows == 5 and columns > 256


def test_a_key_that_only_one_range_of_sizes_takes():
    def tiling(ctx):
        return npusim.Tiling(
            split(ctx).block_dim, split(ctx).data, key=int(300 < ctx.inputs["x"].size < 1200)
        )

    op = elementwise(lambda y, x, n: ac.Muls(y, x, 2.0 + ac.TILING_KEY_IS(1), n), tiling=tiling)
    assert found(op).shape == (301,)


def test_a_row_that_outgrows_its_buffer():
    failure = found(parts.narrow_bias)
    assert failure.finding.kind == "out-of-bounds"
    assert [spec.shape for spec in failure.inputs.values()] == [(1, 513), (513,)]
    # The command names the variable that holds the operator, and no other chip than the one searched.
    assert f"{parts.__file__}:narrow_bias --soc YOUR_CHIP.yaml " in failure.command


def test_an_exception_is_a_failure_at_the_users_line():
    def tiling(ctx):
        return npusim.Tiling(
            ctx.inputs["x"].size // ctx.inputs["x"].size, parts.Split(*[ctx.inputs["x"].size] * 2)
        )

    failure = found(elementwise(tiling=tiling))
    assert failure.shape == (0,) and failure.finding.message.startswith("ZeroDivisionError")
    assert failure.finding.file == __file__ and "//" in failure.finding.source
    failure = found(elementwise(lambda y, x, n: ac.Muls(y, x, [2.0, 2.0][n // 100], n)))
    assert failure.finding.message.startswith("IndexError") and failure.shape == (4 * 192 + 1,)


def test_an_operator_that_always_raises_fails():
    assert "KeyError" in found(elementwise(tiling=lambda ctx: ctx.inputs["typo"])).finding.message
    assert "NameError" in found(elementwise(golden=lambda x: typo)).finding.message  # noqa: F821


def test_an_endless_loop_of_instructions():
    def stuck(data):
        return itertools.repeat((0, 1)) if data.total > 20 else tiles(data)

    failure = found(elementwise(tiles=stuck), budget=4000)
    assert (failure.finding.kind, failure.shape) == ("budget", (21,)) and "--budget 4000" in failure.command


def test_a_long_loop_that_ends_is_no_fault():
    def slow(y, x, count):
        for _ in range(3500 if count == 2 else 1):
            parts.double(y, x, count)

    assert search(elementwise(slow), fail_fast=True, effort=0.02, max_elements=8).ok


def test_scalar_work_within_ub_is_no_endless_loop_and_hides_nothing():
    def by_hand(y, x, count):
        for i in range(count):
            y.SetValue(i, x.GetValue(i) * 2)

    result = search(elementwise(by_hand), budget=450, effort=0.02, max_elements=2**33)
    assert result.ok and not result.remarks and result.coverage[0].largest > 2**32


@pytest.mark.parametrize("where", ["tiling", "kernel"])
def test_an_endless_loop_of_plain_python(where):
    def spin(size):
        while size == 1:
            pass

    def tiling(ctx):
        spin(ctx.inputs["x"].size * (where == "tiling"))
        return split(ctx)

    failure = found(elementwise(tiling=tiling, tiles=lambda data: spin(data.total) or tiles(data)))
    assert (failure.finding.kind, failure.shape, failure.finding.file) == ("budget", (1,), __file__)
    assert "until Ctrl-C" in failure.finding.message


def test_a_warning_fails_only_when_strict():
    def kernel(x, y, workspace, data):
        parts.correct.kernel(x, y, workspace, data)
        ac.SetFlag(ac.HardEvent.S_MTE2, 3)

    result = search(elementwise(kernel=kernel), effort=0.02)
    assert result.ok and [(w.finding.kind, w.shape) for w in result.warnings] == [("leftover", (1,))]
    assert result.warnings[0].count > 10 and not result.notes
    assert found(elementwise(kernel=kernel), strict=True).finding.kind == "leftover"
    assert not search(elementwise(kernel=kernel), effort=0.02, allow=["leftover"]).warnings


def test_a_fault_on_one_chip_and_dtype():
    def tiling(ctx):
        wrong = ctx.soc.family == "ascend950" and ctx.inputs["x"].dtype == np.float16
        return npusim.Tiling(split(ctx).block_dim * (not wrong), split(ctx).data)

    dtypes = {"ascend910b": [np.float32], "ascend950": [np.float32, np.float16]}
    failure = found(elementwise(tiling=tiling, dtypes=dtypes), soc=None)
    assert (failure.soc, failure.dtype, failure.shape) == ("ascend950", "float16", (1,))


def test_ctrl_c_keeps_what_was_found():
    def interrupt(done, total):
        if done == 1:
            raise KeyboardInterrupt

    result = search(elementwise(golden=lambda x: x), progress=interrupt)
    assert result.interrupted and not result.ok and result.failures[0].finding.kind == "mismatch"
    assert "interrupted" in result.summary
    assert str(result).splitlines()[2].split()[4:8] == ["0"] * 4  # no dry case yet, so no largest one


def test_assert_correct_is_a_whole_test():
    npusim.assert_correct(parts.correct, soc=parts.SMALL_CHIP, effort=0.02)
    with pytest.raises(AssertionError, match=r"(?s)mismatch.*npusim run .* --shape 1 "):
        npusim.assert_correct(elementwise(golden=lambda x: x), soc=parts.SMALL_CHIP, fail_fast=True)
