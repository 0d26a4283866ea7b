import numpy as np
import pytest
from precision import lab_operators as lab

import npusim
from npusim import ascendc as ac

F16 = np.float16


def blame_of(op, output="y", **keywords):
    (variant,) = npusim.precision(op, blame=True, **{"shape": lab.N, **keywords}).variants
    return variant.outputs[output].blame


def halves(low, high, shape=lab.N):
    return np.random.default_rng(1).uniform(low, high, shape).astype(F16)


def mere(actual, golden):
    return np.mean(np.abs(actual.astype(float) - golden) / (np.abs(golden) + 1e-7))


@pytest.mark.parametrize(
    ("dtype", "attrs", "first"),
    [
        ("float32", {"divide": "reciprocal"}, "ac.Reciprocal("),
        ("float16", {"divide": "reciprocal", "upcast": False}, "ac.Reciprocal("),
        ("float16", {}, "ac.Cast(dx, "),
    ],
)
def test_the_worst_line_of_atan_grad(dtype, attrs, first):
    soc = npusim.load_soc("ascend910b").replace(vector_cores=2)
    blame = blame_of("atan_grad", "dx", soc=soc, dtype=dtype, attrs=attrs)
    worst = blame.lines[0]
    assert worst.source.startswith(first)
    with open(worst.file) as file:
        assert file.readlines()[worst.line - 1].strip() == worst.source
    assert worst.error.mere == pytest.approx(blame.total.mere, rel=0.15)
    assert blame.rest.mare < 1e-15 and not blame.relies_on_rounding


def test_a_cancellation_is_blamed_on_the_rounding_before_it():
    x = halves(0.01, 0.1)
    blame = blame_of(lab.operator(lab.exp_minus_one, lambda x: np.expm1(x)), inputs={"x": x})
    (line,) = blame.lines  # the subtraction is exact
    wide = x.astype(float)
    assert line.instructions == ("Exp",)
    assert line.error.mere == pytest.approx(mere(np.exp(wide).astype(F16) - 1, np.expm1(wide)))


def test_precise_values_survive_moves_and_select(soc):
    x = halves(1.01, 1.2)
    blame = blame_of(lab.operator(lab.through_moves, lambda x: x * x - 1), inputs={"x": x}, soc=soc)
    assert [line.instructions for line in blame.lines] == [("Mul",)]
    assert blame.lines[0].error.mere == pytest.approx(mere(x * x - 1, x.astype(float) ** 2 - 1))
    assert blame.rest.mare == 0


def test_precise_values_follow_a_chain_through_views_and_copies():
    x = halves(1.01, 1.2, (32, 32))
    blame = blame_of(lab.chain, inputs={"x": x})
    assert [(line.step, line.instructions) for line in blame.lines] == [("square", ("Mul",))]
    assert blame.lines[0].error.mere == pytest.approx(mere(x * x - 1, x.astype(float) ** 2 - 1))
    assert blame.rest.mare == 0


def test_an_overflow_is_blamed_on_the_line_that_overflows():
    x = halves(1, 400)
    blame = blame_of(lab.operator(lab.overflowing, lambda x: np.abs(x)), inputs={"x": x})
    assert blame.lines[0].instructions == ("Mul",)
    assert blame.lines[0].error.mismatches == np.count_nonzero(x >= 256) == blame.total.mismatches
    assert not any(line.error.mismatches for line in blame.lines[1:]) and not blame.rest.mismatches


def test_an_atomic_add_is_blamed():
    x = halves(1, 2)
    blame = blame_of(lab.operator(lab.atomically, lambda x: 7 * x, launches=7, init=0), inputs={"x": x})
    (line,) = blame.lines
    assert line.source.endswith("# store") and line.instructions == ("DataCopy (atomic add)",)
    assert line.error.mere == pytest.approx(mere(x + x + x + x + x + x + x, 7 * x.astype(float)))


def test_repeats_that_feed_each_other():
    x = halves(1, 2, (8, 128))
    op = lab.operator(lab.accumulating, lambda x: x.sum(0), infer=lambda ctx: npusim.Spec(128, F16))
    blame = blame_of(op, inputs={"x": x})
    assert blame.lines[0].error.mere == pytest.approx(mere(sum(x), x.astype(float).sum(0)))
    assert blame.rest.mare == 0


def test_bits_changed_through_another_type_stand_for_themselves():
    blame = blame_of(lab.operator(lab.on_bits, lambda x: 6 * np.abs(x)))
    assert blame.rest.mare <= 2.0**-11 and not blame.relies_on_rounding


def test_scalar_arithmetic_is_outside_and_said_to_be():
    study = npusim.precision(lab.operator(lab.by_scalars, lambda x: x / 3), shape=lab.N, blame=True)
    blame = study.variants[0].outputs["y"].blame
    assert not blame.lines and blame.used_scalars and blame.rest == blame.total and blame.total.mere > 1e-4
    assert "arithmetic on Python scalars is outside" in " ".join(str(study).split())


def test_a_kernel_that_needs_its_rounding_is_flagged():
    study = npusim.precision(lab.operator(lab.magic_rounding, lambda x: np.rint(x)), shape=lab.N, blame=True)
    assert study.ok and "distrust the ranking" in str(study)


def test_a_library_function_is_one_line():
    blame = blame_of("tan", dtype="float32", shape=32)
    assert {line.instructions for line in blame.lines} == {("Sin",), ("Cos",), ("Div",)}


def test_the_rounded_mean_is_found_across_kernels_and_scalars():
    blame = blame_of("std_mean", "std", dtype=F16, shape=(16, 32), attrs={"dim": 1}, ranges=(999, 1001))
    assert (blame.lines[0].step, blame.lines[0].instructions) == ("reduce_mean", ("Cast",))
    assert blame.rest.mere < 1e-6


@pytest.mark.parametrize("with_numpy", [False, True])
def test_it_says_when_a_numpy_copy_hides_the_lines(with_numpy):
    def steps(ctx, x):
        y = ctx.call(npusim.load_operator("tan"), x.T).T
        return y.reshape(-1) if with_numpy else ctx.reshape(y, -1)

    chain = npusim.Chain(
        "flat",
        inputs=["x"],
        outputs=["y"],
        dtypes=[np.float16],
        steps=steps,
        golden=lambda x: np.tan(x).ravel(),
    )
    study = npusim.precision(chain, shape=(4, 8), blame=True)
    assert ("copy an array with NumPy" in repr(study)) == with_numpy
    assert bool(study.variants[0].outputs["y"].blame.lines) != with_numpy


def test_the_built_in_chains_hide_no_line(soc):
    for name in ("std_mean", "batch_norm_stats"):
        study = npusim.precision(name, soc=soc, dtype="float16", shape=(3, 2, 4), blame=True)
        assert not any(figures.blame.host_made for figures in study.variants[0].outputs.values())


def quantiser(mode, golden):
    def body(out, x, new):
        scaled = new(F16)
        ac.Muls(scaled, x, 50, lab.N)
        ac.Cast(out, scaled, mode, lab.N)

    return lab.operator(body, golden, dtype={"x": F16, "y": np.int8})


@pytest.mark.parametrize(("mode", "rounding"), [("CAST_RINT", np.rint), ("CAST_FLOOR", np.floor)])
def test_an_integer_that_is_off_by_one_is_blamed_on_the_rounding_before_the_cast(mode, rounding):
    x = halves(-2, 2)
    blame = blame_of(quantiser(ac.RoundMode[mode], lambda x: rounding(x * 50)), inputs={"x": x})
    wrong = np.mean(rounding(x * F16(50)) != rounding(x.astype(float) * 50))
    assert [(line.instructions, line.error.mean_off) for line in blame.lines] == [(("Muls",), wrong)]
    assert wrong > 0 and (blame.rest.mean_off, blame.total.max_off) == (0, 1)


def test_a_wrong_round_mode_is_blamed_on_the_cast():
    blame = blame_of(quantiser(ac.RoundMode.CAST_TRUNC, lambda x: np.rint(x * 50)))
    assert [line.instructions for line in blame.lines] == [("Cast",), ("Muls",)]
    assert blame.lines[0].error.mean_off == pytest.approx(0.5, abs=0.05) and blame.rest.mean_off == 0


def test_each_use_of_a_shared_helper_is_named_by_its_caller():
    def times(out, x, factor):
        ac.Muls(out, x, factor, lab.N)

    def body(out, x, new):
        times(out, x, 2)  # exact
        times(out, out, 3)
        ac.Adds(out, out, -6.0, lab.N)
        times(out, out, 5)

    op = lab.operator(body, lambda x: (6 * x - 6) * 5)
    study = npusim.precision(op, inputs={"x": halves(1.01, 1.2)}, blame=True)
    lines = study.variants[0].outputs["y"].blame.lines
    callers = [[caller.source for caller in line.called_from] for line in lines]
    assert callers == [["times(out, out, 3)"], ["times(out, out, 5)"]]
    assert f"from test_blame.py:{lines[0].called_from[0].line}" in repr(study)
