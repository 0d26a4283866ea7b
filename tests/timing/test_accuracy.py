"""The model against published hardware timings. These are simulated times, so nothing here depends on the host."""

import importlib
import json
import sys
from pathlib import Path
from statistics import median

import pytest

import npusim

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def benchmark():
    sys.path.insert(0, str(ROOT / "benchmarks"))
    yield importlib.import_module("timing_accuracy")
    sys.path.remove(str(ROOT / "benchmarks"))


def test_the_targets_and_the_quoted_figures_hold(benchmark):
    results = benchmark.run_all()
    errors = benchmark.errors(results)
    assert len(errors) == 48
    assert median(errors) <= 0.10
    assert max(errors) <= 0.25
    pairs = benchmark.pairs(results, 0.15)
    assert len(pairs) == 82
    assert [(fast.record["id"], slow.record["id"]) for fast, slow, right in pairs if not right] == []

    page = (ROOT / "docs" / "timing.md").read_text(encoding="utf-8")
    for family in ("ascend910b", "ascend950"):
        own = benchmark.errors([r for r in results if r.record["soc"].lower().startswith(family)])
        quoted = npusim.load_soc(family).timing
        assert quoted["median_error"] == round(100 * median(own), 1)
        assert quoted["worst_error"] == round(100 * max(own), 1)
        assert f"| {family} | {median(own):.1%} | {max(own):.1%} |" in page

    assert f"| {len(errors)} | {median(errors):.1%} | {max(errors):.1%} |" in page
    for key in ("vec", "mte2", "mte3", "scalar"):
        busy = benchmark.errors(results, key)
        assert f"| {len(busy)} | {median(busy):.1%} | {max(busy):.1%} |" in page
    for record in benchmark.load_records():
        if benchmark.on_registers(record) or "task" in record["out_of_model"]:
            assert record["id"] in page


def test_the_records_are_the_published_ones(benchmark, shared):
    published = json.loads((shared / "vectors" / "timing.json").read_text(encoding="utf-8"))["records"]
    for ours, theirs in zip(benchmark.load_records(), published, strict=True):
        assert ours["measured_us"].items() <= theirs["measured_us"].items()
        assert ours["source"] == theirs["source"]


def test_the_error_of_the_held_out_record_is_the_quoted_one(benchmark):
    (record,) = [record for record in benchmark.load_records() if record["id"] == "softmax-950-0"]
    page = (ROOT / "docs" / "timing.md").read_text(encoding="utf-8")
    assert f"estimated {benchmark.run(record).error('vec'):.1%} too long" in page
