import csv
import json

import ml_dtypes
import numpy as np
import pytest

import npusim
from npusim.cli.main import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text):
        status = main(["precision", *text.split()])
        return status, *capsys.readouterr()

    return run


def test_json_and_csv_hold_the_same_table(command):
    status, out, _ = command(
        "atan_grad --shape 64 --dtype float32,bf16 --vary divide=div,reciprocal --attr upcast=false --json --csv t.csv"
    )
    variants = json.loads(out)["variants"]
    assert status == 0 and not json.loads(out)["ok"]
    assert {"soc", "dtype", "attrs", "mere", "mare", "max_ulp", "ok"} <= set(variants[0])
    assert [(v["dtype"], v["attrs"]["divide"], v["verdict"]) for v in variants] == [
        ("float32", "div", "pass"),
        ("float32", "reciprocal", "fail"),
        ("bfloat16", "div", "unsupported"),
        ("bfloat16", "reciprocal", "unsupported"),
    ]
    with open("t.csv") as file:
        rows = list(csv.DictReader(file))
    assert [(row["verdict"], float(row["mare"]) if row["mare"] else None) for row in rows] == [
        (v["verdict"], v["mare"]) for v in variants
    ]


@pytest.mark.parametrize(
    ("flags", "status", "strict"),
    [
        ("--dtype float32", 0, 0),
        ("--dtype float32 --vary divide", 0, 1),
        ("--dtype float32 --attr divide=reciprocal", 0, 1),
        ("--dtype bfloat16 --vary upcast", 0, 0),
        ("--dtype bfloat16 --attr upcast=false", 1, 1),
        ("--dtype float32,float16 --set ubFactor=14000", 1, 1),
    ],
)
def test_a_failed_verdict_is_an_answer_and_a_fault_is_not(command, flags, status, strict):
    assert command(f"atan_grad --shape 64 {flags}")[0] == status
    assert command(f"atan_grad --shape 64 {flags} --strict")[0] == strict


def test_inputs_that_overflow_a_dtype_are_pointed_out(command):
    np.save("big.npy", [1.0, 7e4])
    np.save("infinite.npy", [65504.0, np.inf])
    for flags, count in (
        ("--shape 8 --range 1e5:1e6", 1),
        ("--input big.npy", 1),
        ("--input infinite.npy", 0),
        ("--shape 8 --range 0:65504", 0),
    ):
        notes = json.loads(command(f"Sqrt --dtype float16,float32 --json {flags}")[1])["notes"]
        assert ["x are too large for float16" in note for note in notes] == [True] * count


def test_it_measures_what_run_does(command, capsys):
    flags = "tan --shape 300 --dtype float16 --range=-9:9 --seed 4 --json"
    status, out, _ = command(flags)
    main(["run", *flags.split()])
    assert status == 0
    assert (
        json.loads(out)["variants"][0]["mere"] == json.loads(capsys.readouterr().out)["accuracy"]["y"]["mere"]
    )


def test_blame_is_printed_and_exported(command):
    flags = "atan_grad --shape 64 --dtype float32 --attr divide=reciprocal --blame"
    assert "ac.Reciprocal" in command(flags)[1].split("Blame for dx")[1].splitlines()[2]
    first = json.loads(command(f"{flags} --json")[1])["variants"][0]["outputs"]["dx"]["blame"][0]
    assert first["instructions"] == ["Reciprocal"] and first["mere"] > 5e-4


def test_an_input_file_is_rounded_to_each_dtype(command):
    np.save("x.npy", np.full(5, 1 / 3))
    variants = json.loads(command("Reciprocal --input x.npy --dtype float32,float16 --json")[1])["variants"]
    assert [v["outputs"]["out"]["worst_input"]["x"] for v in variants] == [
        np.float32(1 / 3),
        np.float16(1 / 3),
    ]


def test_a_raw_file_is_read_as_the_dtype_named(command):
    np.full(6, 1.5, ml_dtypes.bfloat16).tofile("x.bin")
    study = json.loads(command("atan_grad --input x=x.bin --dtype bfloat16 --shape 2,3 --json")[1])
    assert study["shapes"] == {"x": [2, 3], "dy": [2, 3]}
    assert study["variants"][0]["outputs"]["dx"]["worst_input"]["x"] == 1.5


def test_values_with_commas_are_parted_by_semicolons(command):
    out = command("std_mean --shape 3,8 --dtype float32 --vary dim=1;0,1;5 --csv")[1]
    rows = [
        (row["dim"], row["output"], row["count"], row["verdict"]) for row in csv.DictReader(out.splitlines())
    ]
    assert rows[1:] == [
        ("1", "mean", "3", "pass"),
        ("0,1", "std", "1", "pass"),
        ("0,1", "mean", "1", "pass"),
        ("5", "", "", "rejected"),
    ]


def test_a_plot_draws_each_error_at_its_input(command, tmp_path):
    pytest.importorskip("matplotlib", reason="needs the extra `plot`")
    x = np.array([1 + 2**-12, 2 + 2**-10, 3], np.float32)
    scatter, histogram = npusim.precision("Cast", inputs={"x": x}, attrs={"round_mode": "ceil"}).plot().axes
    assert scatter.lines[0].get_xydata().tolist() == [[x[0], 0.75], [x[1], 0.5], [3, 0]]
    assert [bar.get_height() for bar in histogram.patches] == pytest.approx([100 / 3, 200 / 3])
    command("Ln --dtype half --exhaustive --plot p.png")
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("Reciprocl", "did you mean Reciprocal"),
        ("Gather", "cannot be studied alone"),
        ("atan_grad --vary divde=div", "did you mean 'divide'"),
        ("atan_grad --vary divide=div,times", "one of div, reciprocal"),
        ("atan_grad --vary divide=", "which values"),
        ("atan_grad --vary divide --attr divide=div", "both set and varied"),
        ("std_mean --vary correction", "which values"),
        ("tan --dtype int8", "does not take dtype int8"),
        ("tan --soc ascend1", "unknown chip"),
        ("tan --range 2:1", "finite low"),
        ("tan --exhaustive --range nan:1", "finite low"),
        ("tan --shape 0", "no elements"),
        ("tan --sweep y", "no input 'y'"),
        ("tan --exhaustive --range 1.0001:1.0002", "no float16 lies"),
        ("Cast --dtype int64 --exhaustive", "up to 32 bits"),
        ("Cast --dtype float32 --attr to=float32", "whole number"),
        ("std_mean --exhaustive", "element-wise"),
        ("atan_grad --shape x=4 --shape dy=5", "shape"),
        ("tan --input x=absent.npy", "absent.npy"),
        ("tan --plot p.gif", ".png"),
        ("tan --csv no/such/t.csv", "t.csv"),
        ("tan --input x=x.npy --csv x.npy", "would overwrite"),
        ("tan --csv --json", "needs a file"),
        ("tan --csv --blame", "has no blame"),
        ("Add --dtype int32", "a study of Add alone takes float32"),
        ("Muls --attr scalar=0,1", "is a number"),
        ("ReduceSum --shape 4,0", "has 1 to"),
        ("tan --jobs 0", "1 or more"),
    ],
)
def test_bad_input_names_its_cause(command, tmp_path, flags, cause):
    status, out, err = command(flags)
    assert (status, out) == (2, "") and cause in err and not list(tmp_path.iterdir())
