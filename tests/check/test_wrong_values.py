"""A wrong value is traced to its store, and rounding that errs to one side gets a note."""

import numpy as np
import pytest
from check import parts
from check.parts import SMALL_CHIP, TILE, elementwise, search, tiles

import npusim
from npusim import ascendc as ac


def two_stores(x, y, workspace, data):
    (tile,) = parts.buffers(TILE)
    for offset, count in tiles(data):
        parts.copy(tile, x[offset], count)
        wrong = ac.GetBlockIdx() == 2 and offset % data.per_core == TILE
        ac.Muls(tile, tile, 3.0 if wrong else 2.0, count)
        ac.PipeBarrier(ac.PIPE_ALL)
        if not wrong:
            ac.DataCopyPad(y[offset], tile, (1, 4 * count, 0, 0, 0))
        else:
            ac.DataCopyPad(y[offset], tile, (1, 4 * count, 0, 0, 0))  # this one


def test_a_mismatch_names_the_line_core_and_tile_of_its_store():
    op = elementwise(kernel=two_stores)
    (in_run,) = npusim.run_operator(op, shape=(4 * 3 * TILE,), soc=SMALL_CHIP).findings
    for finding in (in_run, search(op, fail_fast=True).failures[0].finding):
        assert (finding.kind, finding.file, finding.core) == ("mismatch", __file__, 2)
        assert finding.source.endswith("# this one") and "core 2, tile 1" in finding.message


def test_two_outputs_that_one_line_stores_are_two_mismatches():
    def kernel(x, a, b, workspace, data):
        (tile,) = parts.buffers(8)
        ac.Duplicate(tile, 5.0, 8)
        for output in (a, b):
            parts.copy(output, tile, 8)

    op = npusim.Operator(
        "pair", inputs="x", outputs=("a", "b"), dtypes=np.float32, kernel=kernel,
        tiling=lambda ctx: npusim.Tiling(1, parts.Split(8, 8)), golden=lambda x: (x, x),
    )  # fmt: skip
    first, second = npusim.run_operator(op, shape=(8,)).findings
    assert first.line == second.line and (first.message[:3], second.message[:3]) == ("'a'", "'b'")


def narrowing(mode, dtype, scale):
    def kernel(x, y, workspace, data):
        wide, narrow = parts.buffers(TILE, TILE)
        for offset, count in tiles(data):
            parts.copy(wide, x[offset], count)
            ac.Muls(wide, wide, scale, count)
            ac.Cast(narrow.ReinterpretCast(dtype), wide, mode, count)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopyPad(y[offset], narrow.ReinterpretCast(dtype), (1, 2 * count, 0, 0, 0))

    integers = dtype is np.int16
    return elementwise(
        kernel=kernel, dtypes=[{"x": np.float32, "y": dtype}],
        golden=lambda x: np.rint(scale * x) if integers else scale * x,
        tolerance=npusim.Tolerance(0, 1) if integers else None,
    )  # fmt: skip


@pytest.mark.parametrize(("dtype", "scale"), [(np.float16, 1.5), (np.int16, 64.0)])
@pytest.mark.parametrize("mode", ["CAST_RINT", "CAST_ROUND", "CAST_TRUNC", "CAST_FLOOR", "CAST_CEIL"])
def test_only_a_directed_rounding_gets_a_note(mode, dtype, scale):
    run = npusim.run_operator(narrowing(ac.RoundMode[mode], dtype, scale), shape=(1000,), soc=SMALL_CHIP)
    notes = [(finding.severity, mode in finding.message) for finding in run.findings]
    assert notes == ([] if mode in ("CAST_RINT", "CAST_ROUND") else [("note", True)])


def test_the_search_notes_a_bias_and_one_repeated_value_has_none():
    op = narrowing(ac.RoundMode.CAST_TRUNC, np.float16, 1.5)
    result = search(op, effort=0.02, max_elements=1100)
    (note,) = [note for note in result.notes if note.finding.kind == "suspicious"]
    assert result.ok and "DataCopyPad" in note.finding.source and "CAST_TRUNC" in str(result)
    assert not npusim.run_operator(op, shape=(1000,), range=(0.3, 0.3), soc=SMALL_CHIP).findings
