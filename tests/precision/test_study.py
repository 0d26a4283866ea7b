import dataclasses

import ml_dtypes
import numpy as np
import pytest
from precision import lab_operators as lab

import npusim
from npusim.studies.precision import sweep
from npusim.studies.precision.instructions import NAMES


def only(op, **keywords):
    (variant,) = npusim.precision(op, **keywords).variants
    (figures,) = variant.outputs.values()
    return figures


def inputs_seen(dtypes=(np.float32,), **keywords):
    """What a study passes to the golden function, for each launch."""
    seen = []

    def golden(x):
        seen.append(x)
        return x

    def steps(ctx, x):
        return x

    op = npusim.Chain("same", inputs=["x"], outputs=["y"], dtypes=dtypes, steps=steps, golden=golden)
    npusim.precision(op, **keywords)
    return seen


def test_reciprocal_against_div_matches_the_device_figures():
    study = npusim.precision("atan_grad", soc="all", dtype=np.float32, vary={"divide": None})
    div, reciprocal, _, divided = study.variants
    assert div.ok and div.mare == pytest.approx(1.19e-7, rel=0.3)
    assert not reciprocal.ok and reciprocal.mare == pytest.approx(2.8e-3, rel=0.03)
    assert divided.ok and divided.soc == "ascend950" and not study.ok
    bases = [[caveat[:2] for caveat in variant.rests_on] for variant in (div, reciprocal, divided)]
    assert bases == [[("Div", "assumed")], [("Reciprocal", "fitted")], [("Reciprocal", "assumed")]]


def test_native_float16_with_reciprocal_matches_the_device_figure():
    found = only("atan_grad", dtype="half", attrs={"divide": "reciprocal", "upcast": False}).accuracy
    assert not found.ok and found.mere == pytest.approx(1.07e-3, rel=0.04)


def test_figures_and_the_worst_input_against_numpy():
    x = np.random.default_rng(3).uniform(1, 2, (8, 50)).astype(np.float32)
    errors = np.abs(x.astype(np.float16) - x.astype(float)) / (x.astype(float) + 1e-7)
    found = only("Cast", inputs={"x": x})
    assert (found.accuracy.mere, found.accuracy.mare) == pytest.approx((errors.mean(), errors.max()))
    assert found.worst_index == np.unravel_index(errors.argmax(), x.shape)
    assert found.worst_input == {"x": x.flat[errors.argmax()]}


def test_the_bias_of_each_rounding_mode():
    modes = {"rint": 0, "ceil": 0.5, "floor": -0.5}
    study = npusim.precision("Cast", dtype="float32", vary={"round_mode": [*modes]})
    biases = [variant.outputs["out"].accuracy.bias_ulp for variant in study.variants]
    assert biases == pytest.approx([*modes.values()], abs=0.01)
    assert not any(variant.rests_on for variant in study.variants)


def test_what_a_chip_lacks_is_a_row_and_no_failure():
    study = npusim.precision("Add", soc=["ascend910b", "ascend950"], dtype=["bfloat16", "int8"], shape=64)
    assert [v.verdict for v in study.variants] == ["unsupported", "unsupported", "pass", "unsupported"]
    assert study.variants[0].mere is None and study.ok
    assert "Add does not take bfloat16 on Ascend910B1" in str(study)


def test_a_fault_is_a_row_with_its_line():
    study = npusim.precision(lab.operator(lab.too_long, lambda x: np.abs(x)), shape=lab.N)
    assert study.variants[0].verdict == "fault" and not study.ok
    assert "error[out-of-bounds]" in str(study) and "ac.Abs(out, x, 8 * N)" in str(study)


def test_a_library_function_rests_on_its_weakest_step():
    sin, tan = (npusim.precision(name, dtype="float32", shape=8).variants[0] for name in ("Sin", "Tan"))
    assert not sin.rests_on and [caveat[:2] for caveat in tan.rests_on] == [("Tan", "assumed")]


def test_saturation_can_be_varied():
    study = npusim.precision("Exp", dtype="half", shape=64, ranges=(12, 13), vary={"saturate": None})
    assert [v.outputs["out"].accuracy.inf_mismatches for v in study.variants] == [0, 64]


@pytest.mark.parametrize("name", NAMES)
def test_every_instruction_runs_and_means_what_its_golden_function_says(name):
    (variant,) = npusim.precision(name, soc="ascend950", dtype="float32", shape=(3, 67)).variants
    assert variant.mere < 1e-3 and not variant.findings


@pytest.mark.parametrize(("source", "to"), [("float32", "int64"), ("float16", "uint8"), ("int32", "int16")])
def test_casts_to_integers_clamp(source, to):
    assert only("Cast", dtype=source, attrs={"to": to}, shape=999, distribution="edge").accuracy.ok


@pytest.mark.parametrize("distribution", ["uniform", "normal", "log-uniform"])
def test_every_dtype_gets_the_same_numbers_within_the_range(distribution):
    wide, narrow = inputs_seen((np.float32, np.float16), distribution=distribution, ranges=(-8, 4))
    np.testing.assert_allclose(narrow, wide, rtol=2.0**-10, atol=2.0**-24)
    assert -8 <= wide.min() < -7 and 3 < wide.max() <= 4


def test_the_distributions_have_their_shapes():
    (normal,) = inputs_seen(distribution="normal")
    assert (normal.mean(), normal.std(), np.mean(abs(normal) > 2)) == pytest.approx((0, 1, 0.0455), abs=0.01)
    (sizes,) = inputs_seen(distribution="log-uniform", ranges=(-1e6, -1e-2))
    assert np.histogram(np.log10(-sizes), 8, (-2, 6))[0] / sizes.size == pytest.approx(1 / 8, abs=0.01)
    (edges,) = inputs_seen(distribution="edge")
    assert np.isnan(edges).any() and np.isinf(edges).any()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.int16])
@pytest.mark.parametrize(
    "limits", [None, (-3.3, 100.1), (0, 1), (-7, -1), (0, 0), (-1e300, 1e300), (1e-300, 2)]
)
def test_a_sweep_has_each_value_once(monkeypatch, dtype, limits):
    monkeypatch.setattr(sweep, "PIECE", 9000)
    with np.errstate(all="ignore"):
        wanted = np.arange(65536, dtype=np.uint16).view(dtype).astype(float)
    if limits:
        wanted = wanted[(wanted >= limits[0]) & (wanted <= limits[1])]
    seen = inputs_seen([dtype], exhaustive=True, ranges=limits)
    np.testing.assert_array_equal(np.sort(np.concatenate(seen)), np.sort(wanted))
    assert max(map(len, seen)) <= 9000


def test_pieces_add_up_to_the_whole(monkeypatch):
    whole = only("Rsqrt", dtype="float32", exhaustive=True, ranges=(3.99, 4.01))
    monkeypatch.setattr(sweep, "PIECE", 5000)
    steps = []
    pieces = only(
        "Rsqrt", dtype="float32", exhaustive=True, ranges=(3.99, 4.01), progress=lambda *s: steps.append(s)
    )
    assert (pieces.worst_input, pieces.worst_index) == (whole.worst_input, whole.worst_index)
    assert pieces.accuracy.mere == pytest.approx(whole.accuracy.mere)
    assert dataclasses.replace(pieces.accuracy, mere=0, bias_ulp=0) == dataclasses.replace(
        whole.accuracy, mere=0, bias_ulp=0
    )
    assert steps == [(done, 13) for done in range(14)]


def test_a_misplaced_infinity_does_not_hide_the_other_errors():
    x = np.array([1.1, 300, 1.7, 3], np.float16).repeat(256)
    found = only(lab.operator(lab.overflowing, lambda x: np.abs(x)), inputs={"x": x})
    assert (found.accuracy.mere, found.accuracy.inf_mismatches, found.worst_input) == (
        np.inf,
        256,
        {"x": 300},
    )
    assert found.without_mismatches.count == 768 and found.without_mismatches.mare < 1e-3


def test_an_unnamed_float32_sweep_is_left_out_with_a_note():
    study = npusim.precision("Abs", exhaustive=True)
    assert [variant.dtype for variant in study.variants] == ["float16", "bfloat16"]
    assert study.variants[0].outputs["out"].accuracy.count == 65536 and "float32" in study.notes[0]


def test_processes_give_the_same_figures():
    keywords = {"dtype": "float32", "exhaustive": True, "ranges": (1, 1.2), "blame": True}
    assert only("Reciprocal", jobs=2, **keywords).to_dict() == only("Reciprocal", **keywords).to_dict()


def test_a_dask_cluster_gives_the_same_figures():
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    keywords = {"dtype": "half", "shape": 64, "blame": True}
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = only("tan", scheduler=cluster.scheduler_address, **keywords)
    assert remote.to_dict() == only("tan", **keywords).to_dict()


def test_an_operator_without_a_golden_function_is_refused():
    with pytest.raises(npusim.InputError, match="golden function"):
        npusim.precision(lab.operator(lab.square, None))


def test_tensor_lists_absent_inputs_and_mixed_dtypes():
    op = npusim.Chain(
        "last",
        inputs=[npusim.Input("index", optional=True), npusim.Input("xs", many=True)],
        outputs=["y"],
        dtypes=[{"xs": dtype, "index": np.int32} for dtype in (np.float32, np.float16)],
        steps=lambda ctx, index, xs: xs[-1],
        golden=lambda index, xs: xs[-1],
    )
    study = npusim.precision(op, shape={"index": None, "xs": [(2, 3), (5,)]}, blame=True)
    assert [(v.dtype, v.ok, v.outputs["y"].accuracy.count) for v in study.variants] == [
        ("float32", True, 5),
        ("float16", True, 5),
    ]
    assert "xs: [2, 3] [5] uniform" in str(study)


@pytest.mark.parametrize("name", ["std_mean", "batch_norm_stats"])
def test_a_built_in_chain_says_that_the_order_of_its_sums_is_ours(name):
    study = npusim.precision(name, soc="all", dtype="float32", shape=(4, 8))
    for variant in study.variants:
        assert (name, "guessed") in [caveat[:2] for caveat in variant.rests_on]
    assert f"?{name}: guessed bits; its reductions" in repr(study)
