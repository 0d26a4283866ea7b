import csv
import io
import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import npusim
from npusim.cli.main import main
from npusim.formats.cases import Attribute, Case, Tensor
from npusim.formats.cases.model import CannotRun
from npusim.studies.cases.binding import bind, built_in_for

SCALE = str(Path(__file__).with_name("scale_op.py"))
ROW = {"op_name": "scale", "input_shapes": "((5, 7),)", "input_dtypes": "('float32',)", "attributes": ""}
ROW |= dict.fromkeys(("is_enabled", "soc_series", "output_shapes", "output_dtypes"), "")


@pytest.fixture
def ttk(tmp_path):
    def ttk(**cases):
        with open(tmp_path / "my cases.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, ["testcase_name", *ROW])
            writer.writeheader()
            writer.writerows({"testcase_name": name} | ROW | changes for name, changes in cases.items())
        return str(tmp_path / "my cases.csv")

    return ttk


@pytest.fixture
def as_json(tmp_path):
    def as_json(entries):
        (tmp_path / "cases.json").write_text(json.dumps(entries))
        return str(tmp_path / "cases.json")

    return as_json


def bug(name):
    return {"attributes": repr({"bug": name})}


OUTCOMES = {
    "plain": ({}, "passed", ""),
    "attribute": ({"attributes": "{'Factor': 3.5}"}, "passed", ""),
    "this_chip": ({"soc_series": "('Ascend310P', 'Ascend910B')"}, "passed", ""),
    "warning": (bug("holds"), "passed", ""),
    "declared": ({"output_shapes": "((5, 7, 1),)", "output_dtypes": "fp16"}, "passed", "declares float16"),
    "wrong": (bug("wrong"), "failed", "error[mismatch]"),
    "fault": (bug("small"), "failed", "error[out-of-bounds]"),
    "exception": (bug("raises"), "failed", "ValueError: a"),
    "shape": ({"output_shapes": "((7, 5),)", "output_dtypes": "fp32"}, "failed", "not [7, 5]"),
    "dtype": ({"input_dtypes": "int8"}, "skipped", "does not take dtype int8"),
    "foreign": ({"input_dtypes": "complex32"}, "skipped", "does not simulate the dtype complex32"),
    "huge": ({"input_shapes": "((1000000, 1000000),)"}, "skipped", "more than 33,554,432 elements"),
    "refused": ({"input_shapes": "((1001,),)"}, "skipped", "at most 1000 elements"),
    "inputs": ({"input_shapes": "((1,), (1,))"}, "skipped", "has 2 inputs"),
    "unknown": ({"attributes": "{'axis': 0}"}, "skipped", "no attribute 'axis'"),
    "disabled": ({"is_enabled": "False"}, "skipped", "disables"),
    "other_chip": ({"soc_series": "('Ascend910', 'Ascend910_95')"}, "skipped", "limits it to the chips"),
    "excluded": ({"soc_series": "-Ascend910B"}, "skipped", "limits it to the chips"),
    "other_op": ({"op_name": "abs"}, "skipped", "is a case of abs"),
}


@pytest.fixture
def mixed(ttk):
    return ttk(**{name: changes for name, (changes, _, _) in OUTCOMES.items()})


def outcomes(results):
    return [(r.case.name, r.status, r.reason, r.accuracy, r.command) for r in results.cases]


def test_every_outcome_has_its_reason(mixed):
    results = npusim.run_cases(mixed, SCALE)
    assert [(r.case.name, r.status) for r in results.cases] == [(name, o[1]) for name, o in OUTCOMES.items()]
    for result in results.cases:
        assert OUTCOMES[result.case.name][2] in result.reason
    assert (results.ok, results.passed, results.failed, results.skipped) == (False, 5, 4, 10)
    assert npusim.run_cases(mixed, SCALE, only="warning", strict=True).failed == 1


def test_processes_and_a_cluster_give_the_same_results(mixed, cluster):
    expected = outcomes(npusim.run_cases(mixed, SCALE))
    assert outcomes(npusim.run_cases(mixed, SCALE, jobs=2)) == expected
    cluster.add_workers(1)
    assert outcomes(npusim.run_cases(mixed, SCALE, scheduler=cluster.scheduler_address)) == expected


def test_a_case_that_kills_its_process_fails_alone(ttk):
    results = npusim.run_cases(ttk(a={}, b=bug("crashes"), c={}), SCALE, jobs=2)
    assert [result.status for result in results.cases] == ["passed", "failed", "passed"]


def test_the_printed_command_repeats_the_failure(mixed, capsys):
    options = {"soc": "ascend950", "seed": 5, "poison": 7, "core_order": [0], "allow": ["leftover"]}
    failure = npusim.run_cases(mixed, npusim.load_operator(SCALE), **options).having("failed")[0]
    capsys.readouterr()
    assert main([*shlex.split(failure.command)[1:], "--json"]) == 1
    (again,) = json.loads(capsys.readouterr().out)["cases"]
    assert (again["name"], again["detail"]) == ("wrong", failure.detail)
    assert (
        npusim.run_cases(mixed, SCALE, only="wrong", **options | {"seed": 6}).cases[0].detail
        != failure.detail
    )


def repeated(command, capsys):
    capsys.readouterr()
    assert main([*shlex.split(command)[1:], "--json"]) == 1
    return json.loads(capsys.readouterr().out)


def test_every_kind_of_failure_repeats_whatever_its_name(ttk, capsys):
    cases = {"-a b": bug("wrong"), "it's [1]*": bug("small"), "it's 1": bug("raises"), "$x": bug("holds")}
    results = npusim.run_cases(ttk(**cases), SCALE, strict=True, overrides={"factor": 2.0})
    assert results.failed == 4
    for failure in results.cases:
        (again,) = repeated(failure.command, capsys)["cases"]
        assert (again["name"], again["detail"]) == (failure.case.name, failure.detail)


def test_a_changed_chip_is_not_passed_off_as_the_one_of_its_name(ttk):
    file, soc = ttk(a=bug("wrong")), npusim.load_soc("Ascend910B3")
    assert "--soc Ascend910B3" in npusim.run_cases(file, SCALE, soc=soc).cases[0].command
    changed = soc.replace(vector_cores=2)
    assert "--soc YOUR_CHIP.yaml" in npusim.run_cases(file, SCALE, soc=changed).cases[0].command


def test_saved_inputs_repeat_the_failure_under_run(ttk, tmp_path, capsys):
    file = ttk(**{"../out": {"attributes": "{'bug': 'wrong', 'factor': -0.3}"}, "good": {}})
    failure, good = npusim.run_cases(file, SCALE, seed=3, save_inputs=tmp_path / "kept" / "in").cases
    (saved,) = tmp_path.rglob("*.npy")
    assert (saved.parent.parent, saved.name, good.run_command) == (tmp_path / "kept" / "in", "x.npy", "")
    assert repeated(failure.run_command, capsys)["findings"] == [f.to_dict() for f in failure.findings]


def test_inputs_that_cannot_be_saved_cost_no_result(ttk, tmp_path, capsys):
    (tmp_path / "a").touch()
    assert main(["cases", ttk(a=bug("wrong"), b={}), "--op", SCALE, "--save-inputs", str(tmp_path)]) == 1
    text = capsys.readouterr().out
    assert "the inputs were not saved" in text and text.endswith("1 passed, 1 failed, 0 skipped\n")


def test_a_chain_is_skipped_for_a_refusal_and_fails_for_its_own_bug(ttk):
    scale = npusim.load_operator(SCALE)
    chain = npusim.Chain(
        "scale",
        inputs="x",
        outputs="y",
        dtypes="fp32",
        steps=lambda ctx, x: ctx.call(scale, x),
        golden=np.ravel,
    )
    results = npusim.run_cases(ttk(a={}, b={"input_shapes": "((1001,),)"}), chain)
    assert [result.status for result in results.cases] == ["failed", "skipped"]
    assert "golden function gives shape [35]" in results.cases[0].reason


def test_each_mismatch_shows_its_own_worst_element(ttk, capsys):
    wrong = bug("wrong") | {"op_name": "Double"}
    assert main(["cases", ttk(a=wrong, b=wrong), "--op", SCALE]) == 1
    text = capsys.readouterr().out
    assert text.count("the worst is") == 2
    assert "2 cases of Double (TTK) with scale on" in text


def test_the_report_and_junit(mixed, tmp_path, capsys):
    assert main(["cases", mixed, "--op", SCALE, "--junit", str(tmp_path / "junit.xml")]) == 1
    text = capsys.readouterr().out
    assert "FAILED fault: float32[5,7] -2:2, bug='small'" in text
    assert "scale_op.py" in text and "[bold]" in text and "warning[leftover]" in text
    assert text.count("\n  npusim cases ") == 4
    assert text.endswith("5 passed, 4 failed, 10 skipped\n")
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["19", "4", "10"]
    assert [len(suite.findall(path)) for path in ("testcase", "*/failure", "*/skipped")] == [19, 4, 10]
    assert "--case exception" in suite.find("testcase[@name='exception']/failure").text


@pytest.mark.parametrize(("flags", "status"), [(["--list"], 0), ([], 1)])
def test_a_name_that_the_locale_cannot_print(as_json, monkeypatch, flags, status):
    file = as_json([atk("Tan", "md5", X) | {"id": "边界"}])
    monkeypatch.setattr("sys.stdout", screen := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["cases", file, *flags]) == status
    assert b"\\u8fb9\\u754c" in screen.buffer.getvalue()


def test_ctrl_c_keeps_what_was_found(ttk, capsys):
    assert main(["cases", ttk(a=bug("wrong"), b={}, c=bug("interrupt"), d={}), "--op", SCALE]) == 130
    text = capsys.readouterr().out
    assert "FAILED a" in text
    assert text.endswith("Interrupted: 1 passed, 1 failed, 2 skipped\n")


def test_progress_counts_the_cases_that_run(ttk):
    seen = []
    npusim.run_cases(ttk(a={}, b={"is_enabled": "0"}, c={}), SCALE, progress=lambda *step: seen.append(step))
    assert seen == [(0, 2), (1, 2), (2, 2)]


def test_listing_needs_no_operator(mixed, capsys):
    assert main(["cases", mixed, "--list", "--case", "other_*"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]]
    assert names == ["other_chip", "other_op"]
    assert main(["cases", mixed, "--list", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cases"][0]["inputs"][0]["shape"] == [5, 7]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "is for scale, which is not built in"),
        (["--case", "nope"], "no case named 'nope'"),
        (["--junit", "absent/out.xml"], "does not exist"),
        (["--max-elements", "lots"], "1e6 or 2^20"),
        (["--op", SCALE, "--max-elements", "2^5"], "every case was skipped"),
        (["--op", SCALE, "--jobs", "0"], "1 or more"),
        (["--op", SCALE, "--seed=-1"], "negative"),
        (["--op", SCALE, "--budget", "0"], "at least 1"),
        (["--op", SCALE, "--save-inputs", SCALE], "cannot make the folder"),
    ],
)
def test_bad_usage(ttk, capsys, flags, cause):
    assert main(["cases", ttk(a={}), *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def atk(name, accuracy, *inputs):
    return {"aclnn_name": name, "standard": {"acc": accuracy}, "inputs": list(inputs)}


X = {"name": "", "type": "tensor", "dtype": "fp32", "shape": [900], "range_values": [-5, 5]}


def test_a_built_in_is_found_by_the_name_in_the_file(as_json, soc):
    results = npusim.run_cases(as_json([atk("AtanGrad", "default", X, X), atk("Abs", "default", X)]), soc=soc)
    assert [(r.status, r.reason) for r in results.cases] == [
        ("passed", ""),
        ("skipped", "Abs is not built in"),
    ]
    assert results.ok


def test_an_exact_standard(as_json):
    def times(factor, accuracy):
        return atk("Scale", accuracy, X, {"type": "attr", "dtype": "float", "range_values": factor})

    results = npusim.run_cases(as_json([times(4, "md5"), times(0.1, "md5"), times(0.1, "default")]), SCALE)
    assert [result.status for result in results.cases] == ["passed", "failed", "passed"]


def test_a_case_that_expects_a_refusal(as_json):
    x = {"type": ["float", "int8"], "shape": [[8], [2000]]}
    results = npusim.run_cases(as_json([{"op": "Scale", "expect": "failed", "input_desc": [x]}]), SCALE)
    assert [result.status for result in results.cases] == ["failed", "passed", "passed", "passed"]


def test_a_misspelt_override_is_not_the_refusal_that_a_case_expects(as_json):
    file = as_json([{"op": "Scale", "expect": "failed", "input_desc": [{"type": "float", "shape": [8]}]}])
    (result,) = npusim.run_cases(file, SCALE, overrides={"cuont": 1}).cases
    assert result.status == "skipped" and "no field 'cuont'" in result.reason


def test_a_mismatch_on_an_unbounded_range_says_how_the_range_was_read(as_json):
    entries = [atk("Tan", "default", X | {"range_values": ends}) for ends in (["-inf", "inf"], [1e37, 1e38])]
    results = npusim.run_cases(as_json(entries))
    assert [(r.status, "whole range" in r.detail) for r in results.cases] == [
        ("failed", True),
        ("failed", False),
    ]


def test_the_chains_take_their_attributes_from_a_file(as_json, soc):
    def attr(name, dtype, value, kind="attr"):
        return {"name": name, "type": kind, "dtype": dtype, "range_values": value}

    x, dim = X | {"shape": [2, 3, 5]}, [attr("dim", "int", axis, "attrs") for axis in (0, -1)]
    std_mean = atk("StdMeanCorrection", "default", x, dim, attr("", "int", 0), attr("", "bool", ["inf"]))
    file = as_json([std_mean, atk("BatchNormStats", "default", x, attr("eps", "float", 0.5))])
    results = npusim.run_cases(file, soc=soc)
    assert [[*result.accuracy] for result in results.having("passed")] == [
        ["std", "mean"],
        ["mean", "invstd"],
    ]
    case = results.cases[0].case
    attrs = bind(case, built_in_for(case.op), npusim.load_soc(soc), 0, 100).attrs
    assert attrs == {"dim": (0, -1), "correction": 0, "keepdim": True}


def bound(inputs, declared, attrs=()):
    operator = npusim.Operator(
        "op", inputs=declared, outputs="out", dtypes="fp32", tiling=print, kernel=print
    )
    return bind(Case("c", "op", inputs, attrs), operator, npusim.load_soc("ascend910b"), 0, 100)


def test_inputs_bind_by_name_or_else_by_position():
    x, y, dy = (Tensor((2,), "float32", name=name) for name in ("x", "y", "DY"))
    assert bound((dy, x), ("x", "dy")).tensors == {"x": x, "dy": dy}
    assert bound((dy, y), ("x", "dy")).tensors == {"x": dy, "dy": y}
    assert bound((x,), ("x", npusim.Input("bias", optional=True))).tensors == {"x": x, "bias": None}
    assert bound((x, y, dy), ("a", npusim.Input("b", many=True))).tensors == {"a": x, "b": [y, dy]}
    with pytest.raises(CannotRun, match="no tensor for the input 'dy'"):
        bound((x,), ("x", "dy"))
    arrays = bound((x, y), ("x", "y")).arrays(0)
    assert not np.array_equal(arrays["x"], arrays["y"])
    assert bound((x,), ("x",), (Attribute("x", (3, 4)),)).arrays(0)["x"].tolist() == [3, 4]


@pytest.mark.parametrize("spelling", ["atan_grad", "AtanGrad", "aclnnAtanGrad", "ACLNN_ATAN_GRAD"])
def test_operator_spellings(spelling):
    assert built_in_for(spelling).name == "atan_grad"
