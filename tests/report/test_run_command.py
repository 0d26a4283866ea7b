import json
import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import npusim
from npusim.host.inputs.data import random_inputs
from npusim.host.inputs.edge_values import with_edge_values

X = np.arange(250, dtype=np.float32)


def test_the_terminal_shows_tiling_split_ub_time_accuracy_and_verdict(cli):
    status, out, _ = cli("run TWICE")
    text = " ".join(out.split())
    assert status == 0
    for part in (
        "block_dim 3 on 48 cores",
        "total=250 per_core=100 per_tile=32",
        "cores 0-1 100 elements in 4 tiles: 3 x 32 + 4 (tail)",
        "core 2 50 elements in 2 tiles: 32 + 18 (tail)",
        "512 of 196,608 B",
        "inbox VECIN queue 2 x 128 B",
        "an estimate",
        "MERE 0.00e+00 MARE 0.00e+00 max 0 ULP",
        "PASSED",
    ):
        assert part in text


def test_json_is_one_object_whatever_the_kernel_prints(cli):
    result = cli("run TWICE --json --dtype fp16 --set per_tile=16")
    found = result.json
    assert (found["ok"], found["complete"], found["findings"]) == (True, True, [])
    assert (found["tiling"]["block_dim"], found["tiling"]["key"], found["tiling"]["template"]) == (3, 0, {})
    assert found["tiling"]["data"]["per_tile"] == 16
    assert [found["accuracy"]["y"][key] for key in ("mere", "mare", "max_ulp")] == [0, 0, 0]
    assert found["time_us"] > 0
    assert "core 2" in result.err
    assert cli("run TWICE --json --no-timing").json["time_us"] is None


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_files_in_give_the_right_bits_out(cli, soc, dtype):
    x, dy = np.random.default_rng(0).uniform(-2, 2, (2, 7, 11)).astype(dtype)
    np.save("x.npy", x)
    dy.tofile("dy.bin")
    status = cli(f"run atan_grad --soc {soc} --input x=x.npy --input dy=dy.bin --output dx=dx.npy").status
    x32 = x.astype(np.float32)
    expected = (dy.astype(np.float32) / (x32 * x32 + np.float32(1))).astype(dtype)
    assert status == 0
    assert np.load("dx.npy").shape == (7, 11)
    assert np.load("dx.npy").tobytes() == expected.tobytes()


def test_a_raw_file_takes_its_shape_and_dtype_from_flags(cli):
    X.astype(np.float16).tofile("x.bin")
    assert cli("run TWICE --input x.bin --dtype float16 --shape 5,50 --output y.npy").status == 0
    assert np.array_equal(np.load("y.npy"), 2 * X.reshape(5, 50))


def test_random_data_is_that_of_the_seed_range_and_edge_values(cli, twice):
    cli("run TWICE --shape x=3,50 --dtype x=float16 --range x=1:5 --seed 7 --edge-values --output y=y.npy")
    ranges = {"x": (1, 5)}
    drawn = random_inputs(twice, {"x": npusim.Spec((3, 50), np.float16)}, 7, ranges)
    assert np.array_equal(np.load("y.npy"), 2 * with_edge_values(twice, drawn, 7, ranges)["x"])


def test_the_default_shape_has_a_tail(cli):
    assert "(tail)" in cli("run atan_grad --dry").out


def test_defaults_fit_an_operator_with_every_kind_of_input(cli):
    found = cli("run PICKY --json --dry --dtype float16").json
    assert len(found["inputs"]["x"]["shape"]) == 3
    assert [found["inputs"][name]["dtype"] for name in ("x", "mask", "bias")] == [
        "float16",
        "bool",
        "float16",
    ]
    assert found["tiling"]["key"] == 3
    inputs = cli("run PICKY --json --shape 1,2,3 --shape bias=none --shape 'more=4,8;16'").json["inputs"]
    assert inputs["bias"] is None
    assert [tensor["shape"] for tensor in inputs["more"]] == [[4, 8], [16]]


@pytest.mark.parametrize("shape", ["''", "0", "3,0,2"])
def test_scalars_and_empty_tensors_get_every_file(cli, shape):
    assert cli(f"run atan_grad --shape {shape} --output dx.npy --report r.html --trace t.json").status == 0
    assert np.load("dx.npy").size == (shape == "''")
    assert "PASSED" in Path("r.html").read_text(encoding="utf-8")
    assert "traceEvents" in json.loads(Path("t.json").read_text())


def test_a_dry_run_takes_a_shape_that_fits_no_memory(cli):
    found = cli("run TWICE --dry --edge-cores-only --shape 6000000 --json").json
    assert (found["ok"], found["complete"], found["accuracy"]) == (True, False, {})
    assert found["tiling"]["block_dim"] == 60000


def test_a_chain_shows_each_step_with_its_tiling(cli):
    line = "run std_mean --shape 4,100 --attr dim=1"
    steps = cli(f"{line} --json --trace t.json").json["steps"]
    out = cli(line).out
    assert len(steps) >= 2
    assert out.count("block_dim") == len(steps)
    assert all(step["operator"] in out and step["tiling"]["block_dim"] for step in steps)
    tasks = [
        event for event in json.loads(Path("t.json").read_text())["traceEvents"] if event.get("cat") == "task"
    ]
    assert len(tasks) == len(steps)


def test_a_fault_leaves_the_output_file_alone_but_has_a_report(cli, line_of):
    Path("y.npy").write_text("old")
    status, out, _ = cli("run TWICE --attr bug=overread --output y=y.npy --report r.html")
    assert status == 1
    assert f"toy_ops.py:{line_of('# the load')}, core 1" in out
    assert "y was not written" in out
    assert Path("y.npy").read_text() == "old"
    assert "out-of-bounds" in Path("r.html").read_text(encoding="utf-8")


def test_keep_going_writes_the_output_and_says_what_it_is(cli):
    status, out, _ = cli("run TWICE --attr bug=uninitialized --keep-going --poison zero --output y=y.npy")
    assert status == 1
    assert "y.npy, from a run with errors" in out
    assert np.flatnonzero(np.load("y.npy") == 0).tolist() == [196, 197, 198, 199]


def test_a_warning_fails_only_when_strict_and_not_allowed(cli):
    line = "run TWICE --attr bug=leftover"
    assert cli(line).status == 0
    assert "FAILED" in cli(f"{line} --strict").out
    strict = cli(f"{line} --strict --json")
    assert (strict.status, strict.json["ok"]) == (1, False)
    assert cli(f"{line} --strict --allow leftover").status == 0


def test_a_budget_stops_a_core(cli):
    assert cli("run TWICE --budget 5 --json").json["findings"][0]["kind"] == "budget"


def test_a_core_that_a_waived_error_stopped_gives_no_output(cli):
    assert cli("run TWICE --budget 5 --allow budget").status == 0
    assert cli("run TWICE --budget 5 --allow budget --output y.npy").status == 1
    assert not os.listdir()


def test_an_exception_shows_the_users_traceback_and_core(cli):
    status, _, err = cli("run TWICE --attr bug=crash --output y.npy")
    assert status == 1
    assert "LookupError" in err
    assert "core 1" in err
    assert "running.py" not in err
    assert not os.listdir()


def test_a_failure_from_check_repeats(cli):
    cli("new wrong")
    source = Path("wrong.py").read_text().replace("min(tiling.ubFactor, end - offset)", "tiling.ubFactor")
    Path("wrong.py").write_text(source)
    failure = cli("check wrong.py --soc ascend950 --dtype float16 --effort 0.05 -x --json").json["failures"][
        0
    ]
    again = cli(failure["command"].removeprefix("npusim ") + " --json")
    assert again.status == 1
    assert failure["finding"]["message"] in [finding["message"] for finding in again.json["findings"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("TWICE --input x=absent.npy", "no such file"),
        ("TWICE --input x=cut.npy", "is cut"),
        ("TWICE --input x=pickled.npy", "pickled"),
        ("TWICE --input x=x.bin", "give its dtype"),
        ("TWICE --input x=x.bin --dtype float32 --shape 251", "1,000 bytes"),
        ("TWICE --input x=x.npy --shape 9", "not (9,)"),
        ("TWICE --input q=x.npy", "no input 'q'"),
        ("TWICE --input x=x.npy --input x=x.npy", "2 files"),
        ("atan_grad --input x.npy", "NAME=FILE"),
        ("atan_grad --input x=x.npy --output dx=dx.npy", "'dy' has no file"),
        ("TWICE --soc ascend1", "unknown chip"),
        ("TWICE --attr colour=1", "no attribute 'colour'"),
        ("TWICE --attr soc=ascend950", "no attribute 'soc'"),
        ("TWICE --attr bug=other", "is one of"),
        ("TWICE --dtype float7", "float7"),
        ("TWICE --dtype int32", "does not take dtype int32"),
        ("TWICE --set colour=1", "no field 'colour'"),
        ("TWICE --shape 99999999,99999", "too large"),
        ("TWICE --shape=-1", "a shape is"),
        ("TWICE --shape none", "needs the input 'x'"),
        ("TWICE --shape '1;2'", "one tensor"),
        ("TWICE --range 2:1", "range"),
        ("TWICE --seed=-1", "seed"),
        ("TWICE --budget 0", "--budget"),
        ("PICKY --shape 4", "rank 3"),
        ("TWICE --output q=y.npy", "no output 'q'"),
        ("TWICE --output y=nowhere/y.npy", "does not exist"),
        ("TWICE --output y=y.txt", ".npy"),
        ("TWICE --output y=y.npy --dry", "dry run"),
        ("TWICE --output y=y.npy --edge-cores-only", "edge cores"),
        ("TWICE --output y=y.npy --report nowhere/r.html", "does not exist"),
        ("TWICE --output y=x.npy --input x=./x.npy", "this run reads"),
        ("TWICE --output y=x.npy --expect y=x.npy", "this run reads"),
        ("TWICE --report r --trace r", "named twice"),
        ("TWICE --expect y=x.bin --shape 9 --output y.npy", "1,000 bytes"),
        ("TWICE --expect-ulp 1", "--expect"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(cli, line, cause):
    np.save("x.npy", X)
    np.save("pickled.npy", np.array([{}]), allow_pickle=True)
    X.tofile("x.bin")
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-3])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = cli(f"run {line}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_python_gets_the_failed_run_and_its_progress(twice):
    seen = []
    run = npusim.run_operator(
        twice, shape=[5, 50], attrs={"bug": "overread"}, progress=lambda *p: seen.append(p)
    )
    assert (run.ok, run.inputs["x"].shape, seen) == (False, (5, 50), [(1, 3), (2, 3)])
