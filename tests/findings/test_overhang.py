"""A comparison's count is rounded up to whole repeats, so its source may be shorter than that."""

import numpy as np
import pytest
from findings.harness import assert_finding, catches, drain, load, marks, scratch, simulate

from npusim import ascendc as ac


def compare_and_store(x, y, ws, job):
    """y = 1 where x < 5, else 0. The source has 8 elements; the defined bytes of `ones` lie behind it."""
    stored, against_tensor = job
    pipe = ac.TPipe()
    short, ones, fives = scratch(pipe=pipe, short=8, ones=64, fives=64)
    bits = scratch(np.uint8, pipe=pipe, bits=32)
    load(short, x, 8)
    ac.Duplicate(ones, 1, 64)
    ac.Duplicate(fives, 5, 64)
    if against_tensor:
        ac.Compare(bits, fives, short, ac.CMPMODE.GT, 64)  # other
    else:
        ac.Compares(bits, short, 5, ac.CMPMODE.LT, 64)  # other
    ac.Select(ones, bits, ones, 0, ac.SELMODE.VSEL_TENSOR_SCALAR_MODE, 64)
    drain()
    ac.DataCopy(y, ones, stored)  # here


@pytest.mark.parametrize("against_tensor", [False, True])
def test_lanes_past_the_buffer_may_be_compared_but_not_used(soc, dry, against_tensor):
    run = simulate(compare_and_store, (8, against_tensor), soc=soc, dry=dry, on_fault="raise")
    (note,) = run.findings
    assert (note.kind, note.severity) == ("portability", "note")
    assert "bytes 0 to 255 of 'short', which has 32 B" in note.message
    assert dry or run.outputs["y"][:8].tolist() == [1] * 5 + [0] * 3

    _, error = simulate(compare_and_store, (16, against_tensor), soc=soc, dry=dry).findings
    assert_finding(error, "uninitialized", "'y': 8 to 15", "read past the end of 'short'")
    assert "other" in marks(error.other_file, error.other_line)


def test_undefined_lanes_within_the_buffer_keep_their_own_origin(soc, dry):
    def kernel(x, y, ws, _):
        pipe = ac.TPipe()
        short, bits = scratch(pipe=pipe, short=16), scratch(np.uint8, pipe=pipe, bits=32)
        load(short, x, 8)
        ac.Compares(bits, short, 5, ac.CMPMODE.LT, 64)
        drain()
        ac.DataCopyPad(y.ReinterpretCast(np.uint8), bits, ac.DataCopyExtParams(1, 2))  # here

    assert_finding(simulate(kernel, soc=soc, dry=dry).findings[-1], "uninitialized", "'short' from byte 32")


@catches("out-of-bounds", "Compares's src0 covers bytes 0 to 767", "512 B past its end")
def test_two_whole_repeats_past_the_buffer_are_no_rounding(x, y, ws, bug):
    pipe = ac.TPipe()
    source, bits = scratch(pipe=pipe, source=64), scratch(np.uint8, pipe=pipe, bits=32)
    ac.Compares(bits, source, 5, ac.CMPMODE.LT, 192 if bug else 64)  # here


@catches("out-of-bounds", "Compares's src0 covers bytes 256 to 511")
def test_a_source_that_starts_past_its_buffer(x, y, ws, bug):
    pipe = ac.TPipe()
    source, bits = scratch(pipe=pipe, source=64), scratch(np.uint8, pipe=pipe, bits=32)
    ac.Compares(bits, source[64 * bug], 5, ac.CMPMODE.LT, 64)  # here
