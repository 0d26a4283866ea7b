"""A vector function in the time estimate, in blame and in the stepper."""

from pathlib import Path

import numpy as np
import pytest
from registers.harness import F16, F32, Reg, first, launch, load, store

import npusim
from npusim import ascendc as ac
from npusim.report.stepper import stepper_data

EXAMPLE = npusim.load_operator(Path(__file__).parents[2] / "examples/atan_grad_registers.py")
CHIP = npusim.load_soc("ascend950").replace(vector_cores=2)


@pytest.mark.parametrize("size", [1, 64, 65, 40001])
def test_the_example_has_the_bits_of_the_built_in(size):
    x, dy = np.random.default_rng(size).uniform(-2, 2, (2, size)).astype(F32)
    run = EXAMPLE.run(x, dy, soc=CHIP)
    assert not run.findings and np.array_equal(run.outputs["dx"], dy / (1 + x * x))
    assert not EXAMPLE.run(npusim.Spec(size, F32), npusim.Spec(size, F32), soc=CHIP).findings


def cycles(function):
    """On pipe V, beyond a function's start-up."""
    done, _ = launch(function, [np.ones(8192, F32)], [np.zeros(8192, F32)], timing=True)
    assert not done.findings
    return round(done.timeline.busy_us["V"] * CHIP.clock_mhz - CHIP.timing["vector_start"])


def test_each_loop_takes_its_arithmetic_or_its_loads_and_stores():
    def copy(out, x):
        for i in range(100):
            store(out + 64 * i, load(x + 64 * i))

    def exponentials(out, x):
        register = Reg.RegTensor(F32)
        for _ in range(50):
            Reg.Duplicate(register, 1)
            Reg.Exp(register, register, Reg.CreateMask(F32))

    assert cycles(copy) == 100
    assert cycles(exponentials) == 50 * (1 + 4) / 2  # two issue together
    assert cycles(lambda out, x: (copy(out, x), exponentials(out, x))) == 225


@pytest.mark.parametrize(("stride", "expected"), [(9, 2), (12, 4), (16, 8)])
def test_a_strided_store_waits_for_its_banks(stride, expected):
    def spread(out, x):
        Reg.StoreAlign(Reg.DataCopyMode.DATA_BLOCK_COPY, out, load(x), stride, Reg.CreateMask(F32))

    assert cycles(spread) == expected


def test_blame_names_the_lines_of_a_vector_function():
    x = np.random.default_rng(0).uniform(-2, 2, (2, 3000)).astype(F32)
    study = npusim.precision(EXAMPLE, inputs={"x": x[0], "dy": x[1]}, soc=CHIP, blame=True)
    (variant,) = study.variants
    blame = variant.outputs["dx"].blame
    lines = {line.instructions: line for line in blame.lines}
    assert set(lines) == {("Mul",), ("Adds",), ("Div",)} and lines["Mul",].source.startswith("Reg.Mul(")
    wide, dy = x.astype(float)
    exact = dy / (1 + wide * wide)
    only_the_square = dy / (1 + (x[0] * x[0]).astype(float))
    assert lines["Mul",].error.mere == pytest.approx(
        np.mean(abs(only_the_square - exact) / (abs(exact) + 1e-7))
    )
    assert blame.rest.mare < 1e-15
    assert [caveat.instruction for caveat in variant.rests_on] == ["Div"]


def register_steps(function):
    done, _ = launch(function, [np.arange(40, dtype=F32)], [(F16, 64)], record="steps")
    (walk,) = stepper_data(done.recording.walks, done.recording.sources)["walks"]
    return [step for step in walk["steps"] if step["kind"] in ("register", "finding")]


def test_the_stepper_shows_registers_and_masks():
    def narrow(out, x):
        half, mask = Reg.RegTensor(F16), first(F32, 3)
        Reg.Cast(
            half, load(x), mask, trait=Reg.CastTrait(Reg.RegLayout.ZERO, roundMode=ac.RoundMode.CAST_RINT)
        )
        Reg.StoreAlign(out, half, Reg.CreateMask(F32), dist=Reg.StoreDist.DIST_PACK_B32)

    steps = {step["name"]: step for step in register_steps(narrow)}
    assert {o["holder"]: [cell[0] for cell in o["before"]] for o in steps["Cast"]["operands"]} == {
        "mask (3 set)": ["1", "1", "1", "0", "0", "…", "0", "0", "0"],
        "src": ["0", "1", "2", "3", "4", "…", "?", "?", "?"],
        "dst": ["0", "1", "2", "0", "0", "…", "0", "0", "0"],
    }
    assert "writes bytes 0 to 127" in steps["StoreAlign"]["detail"]


def test_the_stepper_leads_up_to_a_late_fault():
    def late(out, x):
        register = load(x)
        for _ in range(100):
            Reg.Neg(register, register, Reg.CreateMask(F32))
        Reg.LoadAlign(register, x + 1)

    steps = register_steps(late)
    fault = [step["kind"] for step in steps].index("finding")
    assert steps[fault - 1]["name"] == "LoadAlign" and "202 of 202" in steps[fault - 1]["detail"]
