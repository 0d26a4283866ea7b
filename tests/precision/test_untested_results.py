"""A range that the dtype cannot hold, or a result that overflowed everywhere, is no perfect pass."""

import numpy as np
import pytest

import npusim
from npusim.cli.main import main
from npusim.studies.precision.instructions import load_subject


@pytest.mark.parametrize(
    ("limits", "cause"), [((7e4, 9e4), "no float16 lies in"), ((1e-10, 1e-9), "is 0 as float16")]
)
def test_a_range_wholly_outside_the_dtype_is_refused(limits, cause):
    with pytest.raises(npusim.InputError, match=cause):
        npusim.run_operator("tan", shape=(8,), dtype="float16", range=limits)
    study = npusim.precision("Abs", shape=(8,), dtype=["float16", "float32"], ranges=limits)
    assert [variant.verdict for variant in study.variants] == ["rejected", "pass"]
    assert cause in study.variants[0].reason


@pytest.mark.parametrize(("high", "kinds"), [(65504, []), (1e5, ["suspicious"])])
def test_a_range_partly_outside_gets_a_warning(high, kinds):
    run = npusim.run_operator(load_subject("Abs"), shape=(64,), dtype="float16", range=(0, high))
    assert [finding.kind for finding in run.findings if finding.severity == "warning"] == kinds


def test_sums_that_all_overflow_are_not_measured(capsys):
    flags = ["ReduceSum", "--shape", "4,512", "--range", "1000:2000"]
    assert main(["precision", *flags, "--dtype", "float16"]) == 1
    shown = capsys.readouterr().out
    assert "too large for float16" in shown and "100%" not in shown
    assert [
        main(["precision", *flags, "--dtype", "float16,float32", *more]) for more in ([], ["--strict"])
    ] == [0, 1]


@pytest.mark.parametrize(("last", "kinds"), [(20, ["suspicious"]), (1, [])])
def test_a_run_warns_only_if_no_element_is_finite(last, kinds):
    run = load_subject("Exp").run(np.float16([20, 20, last]))
    assert [finding.kind for finding in run.findings] == kinds
    assert [found.overflowed for found in run.accuracy.values()] == [2 + len(kinds)]
