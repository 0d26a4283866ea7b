"""Each call on rows: its error, its grade, and what a dry run, the clock and blame make of it."""

import numpy as np
import pytest
from library.harness import Recorder, kinds

import npusim
from npusim.numerics.grades import INEXACT_STEPS, Level, grade
from tools.docs import worked
from tools.docs.samples import samples

SAMPLES = [(soc, sample) for soc in ("ascend910b", "ascend950") for sample in samples(soc)]
CHOICES = {
    "ReduceMax",
    "ReduceMin",
    "ReduceAny",
    "ReduceAll",
    "TopK",
    "Clamp",
    "ClampMax",
    "ClampMin",
    "Where",
}
each_sample = pytest.mark.parametrize(
    ("chip", "sample"), SAMPLES, ids=[f"{soc}-{s.name}-{s.label}-{s.precision}" for soc, s in SAMPLES]
)


@each_sample
def test_a_sample_agrees_with_float64(chip, sample):
    """Within 4 roundings of the result's type; the 704 steps of a running sum or a product may take 16."""
    actual, run = sample.run(chip)
    expected = sample.expected().astype(np.float64)
    if sample.name == "AscendQuant":
        limit = 1
    elif actual.dtype.kind != "f" or sample.name in CHOICES:
        limit = 0
    else:
        roundings = 16 if sample.name in ("CumSum", "ReduceProd") else 4
        limit = roundings * np.finfo(actual.dtype).epsneg * np.abs(expected).max()
    assert np.abs(actual - expected).max() <= limit
    too_little_advised = (chip, sample.label) == ("ascend950", "AR") and sample.name[6:] not in (
        "Sum",
        "Mean",
    )
    assert kinds(run) == ["suspicious"] * too_little_advised


@each_sample
def test_a_dry_run_and_one_without_caches_do_the_same(chip, sample):
    actual, run = sample.run(chip)
    uncached, slow = sample.run(chip, options=npusim.Options(caches=False))
    dry = sample.run(chip, dry=True)[1]
    assert actual.tobytes() == uncached.tobytes()
    assert dry.complete and kinds(dry) == kinds(slow) == kinds(run)


@each_sample
def test_the_steps_explain_the_grade_and_blame_has_a_twin(chip, sample):
    recorder, rules = Recorder(sample.name), npusim.load_soc(chip).rules
    sample.run(chip, options=npusim.Options(observers=[recorder]))
    instruction = recorder.instructions[-1][0]
    steps = [cost for cost, _ in instruction.cost.steps]
    inexact = {cost.unit for cost in steps if grade(cost.unit, rules, cost.dtype).level is not Level.EXACT}
    assert steps
    if sample.name in INEXACT_STEPS:
        assert inexact == set(INEXACT_STEPS[sample.name].split())
    assert (instruction.exact is not None) == (sample.dtype.kind == "f")


#: The pages that are wrong, or that describe one chip; docs/fidelity.md has the reasons.
DIFFERENT = {"ascend910b": {"CumSum", "AscendQuant", "Xor"}}
DIFFERENT["ascend950"] = DIFFERENT["ascend910b"] | {"LogSoftMax", "AscendDequant"}


def test_the_manuals_examples_hold_to_a_few_roundings(soc):
    examples = [example for example in worked.EXAMPLES if soc == "ascend950" or not example.ascend950_only]
    limits = {np.dtype(np.float16): 1.2e-3, np.dtype(np.float32): 1.2e-6}
    missed = [e for e in examples if worked.outcome(e, soc).difference > limits.get(e.dtypes[0], 0)]
    assert {example.name for example in missed} == DIFFERENT[soc]
    assert all(example.remark for example in missed)
