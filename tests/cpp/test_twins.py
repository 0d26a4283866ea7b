"""The C++ examples equal their Python twins in bits, findings and estimated time."""

import numpy as np
import pytest
from cpp.directories import EXAMPLES

import npusim


@pytest.fixture(scope="module")
def atan_grad():
    return npusim.load_operator(EXAMPLES / "atan_grad"), npusim.load_operator("atan_grad")


@pytest.fixture(scope="module")
def sum_all_cores():
    return (
        npusim.load_operator(EXAMPLES / "sum_all_cores"),
        npusim.load_operator(EXAMPLES.parent / "sum_all_cores.py"),
    )


def assert_twins(twins, *inputs, **options):
    ours, theirs = (op.run(*inputs, timing=True, on_fault="report", **options) for op in twins)
    assert [np.asarray(out).tobytes() for out in ours.outputs.values() if not ours.dry] == [
        out.tobytes() for out in theirs.outputs.values() if not theirs.dry
    ]
    assert {(f.kind, f.severity) for f in ours.findings} == {
        (f.kind, f.severity) for f in theirs.findings if f.kind != "mismatch"
    }
    assert ours.time_us == theirs.time_us
    for figure in ("block_dim", "fields", "workspace_size"):
        assert getattr(ours.tiling, figure) == getattr(theirs.tiling, figure)
    return ours


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("size", [1, 1025, 600_003])
def test_atan_grad(atan_grad, soc, dtype, size):
    x, dy = np.random.default_rng(size).uniform(-4, 4, (2, size)).astype(npusim.Spec((), dtype).dtype)
    run = assert_twins(atan_grad, x, dy, soc=soc)
    assert run.ok and run.complete and run.time_us > 0


@pytest.mark.parametrize("size", [0, 5, 8193, 1_000_003])
def test_a_sum_over_cores(sum_all_cores, soc, size):
    x = np.random.default_rng(size).uniform(-2, 2, size).astype(np.float32)
    run = assert_twins(sum_all_cores, x, soc=soc)
    assert run.ok and run.outputs["total"] == pytest.approx(x.sum(dtype=np.float64), abs=2e-3)


def test_they_fail_alike(atan_grad, sum_all_cores, soc):
    x = npusim.Spec(5_000_000, np.float32)
    run = assert_twins(atan_grad, x, x, soc=soc, overrides={"ubFactor": 20_000})
    assert run.findings[0].kind == "ub-overflow" and "pipe.InitBuffer(" in run.findings[0].source
    run = assert_twins(sum_all_cores, x, soc=soc, overrides={"workspace_size": 8})
    assert run.findings[0].kind == "out-of-bounds" and "DataCopyPad(target" in run.findings[0].source


def test_diff_finds_no_difference_from_the_twin_but_finds_one_from_a_variant(atan_grad):
    quick = {"soc": "ascend910b", "dtype": "float32", "effort": 0.05, "max_elements": 20_000}
    same = npusim.diff(*atan_grad, **quick)
    assert same.ok and same.cases > 10
    (difference,) = npusim.diff(*atan_grad, attrs={"b.divide": "reciprocal"}, **quick).differences
    assert difference.a.file.endswith("atan_grad.cpp") and difference.b.file.endswith("kernel.py")
