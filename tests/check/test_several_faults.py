"""One fault hides no other, its effects are left out, and no case goes uncounted."""

import shlex

import numpy as np
import pytest
from check import parts
from check.parts import TILE, buffers, copy, elementwise, search, split, tiles

import npusim
from npusim import ascendc as ac
from npusim.cli.main import main

QUICK = {"effort": 0.02, "max_elements": 1100}


def doubler(waits=True, factor=2.0, extra=0, inputs=("x",), leftover=False):
    def kernel(*arguments):
        *sources, y, _, data = arguments
        first, second = buffers(TILE + 8, TILE + 8)
        for offset, count in tiles(data):
            ac.DataCopyPad(first, sources[0][offset], (1, 4 * (count + extra), 0, 0, 0), (False, 0, 0, 0))
            ac.DataCopyPad(second, sources[-1][offset], (1, 4 * (count + extra), 0, 0, 0), (False, 0, 0, 0))
            if waits:
                ac.PipeBarrier(ac.PIPE_ALL)
            ac.Muls(first, first, factor, count)
            copy(y[offset], first, count)
        if leftover:
            ac.SetFlag(ac.HardEvent.S_MTE2, 3)

    return elementwise(golden=lambda x, *others: 2 * x, inputs=inputs, kernel=kernel)


racy_and_wrong = doubler(waits=False, factor=3.0)


def kinds(failures):
    return sorted(failure.finding.kind for failure in failures)


def test_a_race_hides_no_wrong_value_and_each_command_repeats_its_own_fault(capsys):
    result = search(f"{__file__}:racy_and_wrong", soc="ascend910b", **QUICK)
    assert kinds(result.failures) == ["mismatch", "race"]
    for failure in result.failures:
        assert ("--keep-going" in failure.command) == (failure.finding.kind == "mismatch")
        assert main(shlex.split(failure.command)[1:]) == 1
        assert f"error[{failure.finding.kind}]" in capsys.readouterr().out
    assert kinds(search(doubler(waits=False), **QUICK).failures) == ["race"]


def test_a_fault_in_every_case_hides_none_that_needs_every_core():
    def gap(data):
        return () if ac.GetBlockIdx() == 2 and ac.GetBlockNum() == 4 else tiles(data)

    def kernel(x, y, workspace, data):
        (tile,) = buffers(TILE)
        for offset, count in gap(data):
            ac.Duplicate(tile, 1.0, count)
            ac.DataCopyPad(y[offset], tile, (1, 4 * count, 0, 0, 0))
            ac.PipeBarrier(ac.PIPE_ALL)

    result = search(elementwise(kernel=kernel, golden=None), **QUICK)
    assert kinds(result.failures) == ["race", "unwritten-output"]


@pytest.mark.parametrize("on_fault", ["raise", "report"])
def test_the_effects_of_a_fault_are_left_out(on_fault):
    def kernel(x, y, workspace, data):
        (tile,) = buffers(TILE)
        for offset, count in tiles(data):
            copy(tile, x[offset + 5000], count)  # what it loads is undefined, and so is the result
            copy(y[offset], tile, count)

    result = search(elementwise(kernel=kernel), on_fault=on_fault, **QUICK)
    assert kinds(result.failures) == ["out-of-bounds"] and "may hide others" in str(result)


def test_like_faults_are_folded():
    result = search(doubler(extra=1, inputs=("x", "b")), **QUICK)
    (warning,) = result.warnings
    assert result.ok and warning.finding.kind == "gm-overrun"
    assert [finding.line for finding in warning.also] == [warning.finding.line + 1]
    assert "also gm-overrun" in str(result) and len(result.to_dict()["warnings"][0]["also"]) == 1


def test_errors_come_before_warnings():
    op = doubler(factor=3.0, leftover=True)
    text = str(search(op, **QUICK))
    assert text.index("error[mismatch]") < text.index("warning[leftover]")
    assert [f.finding.kind for f in search(op, strict=True, **QUICK).failures] == ["mismatch", "leftover"]


def test_a_kernel_that_runs_out_of_memory_fails():
    def greedy(y, x, count):
        np.ones(2**50 if count > 100 else 1)
        parts.double(y, x, count)

    assert "MemoryError" in search(elementwise(greedy), fail_fast=True, **QUICK).failures[0].finding.message


def test_guesses_on_which_the_host_code_raises_are_counted():
    def tiling(ctx):
        (_,) = ctx.inputs["x"].shape
        return split(ctx)

    result = search(elementwise(tiling=tiling), **QUICK)
    ((why, count),) = result.left_out.items()
    assert result.ok and "ValueError" in why and f"{count} left out" in result.summary


def test_a_result_that_overflows_everywhere_is_no_clean_pass():
    def op(scale):
        return elementwise(lambda y, x, n: ac.Muls(y, x, scale, n), lambda x: scale * x, dtypes=[np.float16])

    assert (
        "tests nothing" in search(op(1024.0), ranges={"x": (100, 200)}, **QUICK).warnings[0].finding.message
    )
    assert not search(op(2.0), ranges={"x": (100, 200)}, **QUICK).warnings


def test_a_dtype_that_cannot_hold_the_range_is_untested():
    op = elementwise(dtypes=[np.float32, np.float16])
    result = search(op, ranges={"x": (1e5, 1e6)}, **QUICK)
    assert (
        len(result.coverage) == 1 and "no float16 lies" in result.untested[0] and "untested" in result.summary
    )
    with pytest.raises(npusim.InputError, match="no float16 lies"):
        search(op, dtype="float16", ranges={"x": (1e5, 1e6)})
