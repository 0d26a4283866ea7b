"""What every command shares: exceptions in the user's code, odd standard outputs, and the parsers of flags."""

import errno
import io
import os
import sys
from pathlib import Path

import pytest

import npusim
from npusim.cli import flags
from npusim.cli.main import main

TOYS = (Path(__file__).parent / "toy_ops.py").read_text()


def test_an_exception_in_a_kernel_has_json_and_a_report(cli, line_of):
    result = cli("run TWICE --attr bug=crash --json --report run.html --output y.npy")
    assert result.status == 1
    assert "Traceback" in result.err
    assert (result.json["ok"], result.json["complete"]) == (False, False)
    assert result.json["tiling"]["block_dim"] == 3
    places = [(f["kind"], f["core"], f["line"]) for f in result.json["findings"]]
    assert places == [("exception", 1, line_of("raise LookupError"))]
    assert "LookupError" in Path("run.html").read_text(encoding="utf-8")
    assert not Path("y.npy").exists()


@pytest.mark.parametrize("record", ["none", "summary", "steps"])
def test_an_exception_in_a_chain_fails_its_step(twice, record):
    def steps(ctx, x):
        return ctx.call(twice, ctx.call(twice, x), bug="crash")

    chain = npusim.Chain("both", inputs=("x",), outputs=("y",), dtypes=("float32",), steps=steps)
    run = npusim.run_operator(chain, shape=(250,), options=npusim.Options(record=record))
    assert isinstance(run.exception, LookupError)
    assert [finding.kind for finding in run.findings] == ["exception"]
    assert [(step.ok, step.complete) for step in run.steps] == [(True, True), (False, False)]


def test_the_stepper_ends_at_the_exception(twice):
    run = npusim.run_operator(twice, attrs={"bug": "crash"})
    (walk,) = [walk for walk in run.recording.walks if walk.fault is not None]
    assert walk.core == 1
    assert [step.name for step in walk.steps[walk.fault - 1 :]] == ["FreeTensor", "error[exception]"]


@pytest.mark.parametrize("command", ["run", "tune"])
@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("    pipe = ac.TPipe()", "    raise SystemExit(0)", "SystemExit"),
        ("    pipe = ac.TPipe()", "    pipe = = 1", "SyntaxError"),
        ('    size = ctx.inputs["x"].size', "    size = nothing", "NameError"),
        ("    golden=lambda x: 2 * x,", "    golden=lambda x: x.nothing,", "AttributeError"),
    ],
)
def test_no_exception_passes_or_leaves_json_empty(cli, command, old, new, name):
    source = TOYS.replace(old, new, 1)
    Path("op.py").write_text(source)
    result = cli(f"{command} op.py:twice --json")
    assert (result.status, result.json["ok"]) == (1, False)
    (finding,) = result.json["findings"]
    assert finding["message"].startswith(name)
    assert finding["line"] == source.splitlines().index(new) + 1


def test_an_exception_in_the_tiling_has_a_report_with_no_shape_given(cli):
    Path("op.py").write_text(TOYS.replace("cases=[(250,)],", "").replace('ctx.inputs["x"].size', "nothing"))
    assert cli("run op.py:twice --report run.html").status == 1
    assert "NameError" in Path("run.html").read_text(encoding="utf-8")


def test_a_name_that_the_locale_lacks_is_escaped(tmp_path, monkeypatch):
    (tmp_path / "op.py").write_text(TOYS.replace('"twice"', '"\\u52a0"'))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["tune", f"{tmp_path}/op.py:twice"]) == 0
    assert b"\\u52a0 on Ascend910B1" in sys.stdout.buffer.getvalue()


def test_a_closed_standard_output_leaves_the_exit_status(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["list"]) == 0
    sys.stdout.close()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_gets_one_line(capsys, monkeypatch):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert main(["list"]) == 2
    assert capsys.readouterr().err == f"npusim: error: cannot write the output: {os.strerror(errno.ENOSPC)}\n"


def test_a_negative_range_needs_no_equals_sign(cli):
    status, out, _ = cli("run TWICE --range -3:-1")
    assert status == 0
    assert "random in [-3, -1]" in out


@pytest.mark.parametrize("shape", ["0,9999999999999999999", "0,4294967296,4294967296", "9" * 5000])
def test_a_shape_past_64_bits_is_refused(cli, shape):
    status, _, err = cli(f"run TWICE --shape {shape}")
    assert status == 2
    assert "too large" in err


def test_counts_and_shapes():
    assert [flags.count(text) for text in ("1,000,000", "1e6", "2^20", "2**20")] == [10**6] * 2 + [2**20] * 2
    assert [flags.shapes(text) for text in ("4x8", " None", "4,8;16", "")] == [
        (4, 8),
        None,
        [(4, 8), (16,)],
        (),
    ]


def test_a_split_that_stops_early_does_not_claim_the_whole_tensor(twice):
    whole, part = (
        npusim.run_operator(twice, attrs={"bug": bug}).picture("split") for bug in ("none", "crash")
    )
    assert "250 elements over 3 cores" in whole
    assert "250 elements, in part moved by 2 cores" in part


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_an_operator_in_a_file_whose_name_the_locale_cannot_decode(cli):
    name = os.fsdecode(b"\xb2\xe2\xca\xd4.py")  # GBK
    Path(name).write_text(TOYS)
    assert cli(f"run {name}:twice --attr bug=overread --report run.html --trace run.json").status == 1
    assert "out-of-bounds" in Path("run.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["run", "tune", "precision"])
def test_seventy_axes_get_one_line(cli, command):
    status, _, err = cli(f"{command} tan --shape {'1,' * 70}")
    assert (status, err) == (2, "npusim: error: a shape has 70 axes; the limit is 32\n")
