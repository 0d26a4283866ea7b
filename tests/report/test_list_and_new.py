import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import npusim


def test_list_names_what_the_other_commands_take(cli):
    found, text = cli("list --json").json, cli("list").out
    assert found["operators"] == npusim.list_operators()
    assert {"ascend910b", "ascend950", "Ascend910B4"} <= set(found["socs"])
    assert found["families"]["ascend910b"]["variants"]["Ascend910B4"]["vector_cores"] == 40
    assert all(name in text for name in found["operators"] + found["socs"])
    assert all(found["summaries"].values())


def test_list_loads_no_operator_and_nothing_heavy():
    code = (
        "import sys; from npusim.cli.main import main; main(['list']); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stderr.split()
    assert "npusim.cli.list" in loaded
    assert not {"rich", "jinja2", "matplotlib", "npusim.ascendc", "npusim.kernels.tan"} & set(loaded)


@pytest.mark.parametrize("name", ["my_op", "my-op.py", "tiling", "np", "min", "lambda", "tan", "算子"])
def test_a_new_operator_works_whatever_its_name(cli, name):
    file = cli(f"new {name} --json").json["file"]
    assert os.listdir() == [file] == [name.removesuffix(".py") + ".py"]
    x = np.arange(70, dtype=np.float32)
    assert np.array_equal(npusim.load_operator(file)(x, x), x * x)


def test_a_new_operator_passes_check(cli):
    cli("new my_op")
    result = cli("check my_op.py --soc ascend910b --dtype float32 --effort 0.05 --strict --json")
    assert (result.status, result.json["failures"]) == (0, [])


@pytest.mark.parametrize("flags", ["--shape 0", "--shape ''", "--shape 1", "--shape 1100003 --edge-values"])
def test_a_new_operator_has_no_finding(cli, soc, flags):
    cli("new my_op")
    result = cli(f"run my_op.py --soc {soc} --dtype float16 {flags} --no-timing --json")
    assert (result.status, result.json["findings"]) == (0, [])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mine", "exists"),
        ("link", "exists"),
        ("3d", "letters"),
        ("''", "letters"),
        ("numpy", "hide"),
        ("no/op", "does not exist"),
    ],
)
def test_new_never_overwrites_and_refuses_bad_names(cli, name, cause):
    Path("mine.py").write_text("my work")
    Path("link.py").symlink_to("elsewhere.py")
    status, _, err = cli(f"new {name}")
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err
    assert sorted(os.listdir()) == ["link.py", "mine.py"]
    assert Path("mine.py").read_text() == "my work"
