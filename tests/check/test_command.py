import json
import os
import shlex

import pytest
from check import parts

from npusim.cli.main import main

QUICK = ["--soc", "ascend910b", "--effort", "0.03", "--max-elements", "2000"]


def run_json(capsys, *words):
    status = main([*words, "--json"])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", ["narrow_bias", "wrong_k", "two_at_most", "shifted_take"])
def test_the_printed_command_repeats_the_failure_from_any_directory(capsys, monkeypatch, tmp_path, name):
    monkeypatch.chdir(os.path.dirname(parts.__file__))
    status, result = run_json(capsys, "check", f"parts.py:{name}", *QUICK, "--seed", "3", "-x")
    assert status == 1 and result["ok"] is False and result["cases"] > 0 and result["rejected"] >= 0
    failure = result["failures"][0]
    assert {"soc", "dtype", "shape", "inputs", "attrs", "finding", "command"} <= set(failure)
    monkeypatch.chdir(tmp_path)
    program, *words = shlex.split(failure["command"])
    status, run = run_json(capsys, *words)
    assert (program, status) == ("npusim", 1)
    assert failure["finding"]["message"] in [finding["message"] for finding in run["findings"]]


def test_the_report_and_the_exit_status(capsys):
    assert main(["check", f"{parts.__file__}:correct", *QUICK, "--max-elements", "100"]) == 0
    assert "passed; no fault found" in capsys.readouterr().out
    assert main(["check", f"{parts.__file__}:narrow_bias", *QUICK, "-x"]) == 1
    assert "x: float32[1, 513], bias: float32[513] on ascend910b" in capsys.readouterr().out
    assert main(["check", "tan", "--dtype", "int8"]) == 2
    assert "it takes float32, float16" in capsys.readouterr().err


def test_an_operator_that_rejects_everything(capsys, tmp_path):
    (tmp_path / "never.py").write_text(
        "import npusim\n"
        "def tiling(ctx): raise npusim.InputError('no')\n"
        "op = npusim.Operator('never', inputs='x', outputs='y', dtypes='float32', tiling=tiling, kernel=tiling)\n"
    )
    status, result = run_json(capsys, "check", str(tmp_path / "never.py"))
    assert (status, result["ok"], result["cases"]) == (2, False, 0)
