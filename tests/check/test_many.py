"""Several operators in one command: one table, and no operator stops the rest."""

import json
from xml.etree import ElementTree

import pytest

import npusim
from npusim.cli.main import main
from npusim.studies.check.many import operators_in

QUICK = ["--soc", "ascend910b", "--effort", "0.01", "--max-elements", "3"]
SOURCE = """
import os
import numpy as np
import npusim
from npusim import ascendc as ac

def kernel(x, y, workspace, size):
    for i in range(size):
        y.SetValue(i, x.GetValue(i))
    {}

op = npusim.Operator(
    "copy", inputs="x", outputs="y", dtypes=np.float32, kernel=kernel, golden=lambda x: x, socs={!r},
    tiling=lambda ctx: npusim.Tiling(1, ctx.inputs["x"].size), cases=[(2,)],
)
"""


def write(path, statement="pass", socs=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(SOURCE.format(statement, socs))


def test_a_tree_with_every_sort_of_operator(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "ops/a_crash.py", "os._exit(3)")
    write(tmp_path / "ops/b_gap.py", "ac.TQue(ac.TPosition.A1, 1)")
    write(tmp_path / "ops/c_syntax.py", "(")
    write(tmp_path / "ops/d_wrong.py", "y.SetValue(size + 99, 0)")
    write(tmp_path / "ops/e_other_chip.py", socs=["ascend950"])
    write(tmp_path / "ops/more/good.py")
    assert main(["check", "ops", *QUICK, "--json", "--junit", "out.xml"]) == 1
    found = json.loads(capsys.readouterr().out)
    statuses = ["not_checked", "not_modelled", "not_checked", "failed", "skipped", "passed"]
    assert [item["status"] for item in found["operators"]] == statuses and not found["ok"]
    assert "crashes" in found["operators"][0]["reason"] and "SyntaxError" in found["operators"][2]["reason"]
    tests = ElementTree.parse("out.xml").findall(".//testcase")
    assert [[child.tag for child in test] for test in tests] == [["failure"]] * 4 + [["skipped"], []]
    assert "npusim run" in tests[3][0].text


def test_operators_that_all_pass(tmp_path):
    write(tmp_path / "a.py")
    write(tmp_path / "b.py")
    files = [tmp_path / "a.py", tmp_path / "b.py"]
    results = npusim.check_all(files, jobs=2, effort=0.01, max_elements=3, ranges={"*": (0, 1)})
    assert results.ok and str(results).endswith("2 operators: 2 passed")


def test_what_a_tree_holds(tmp_path):
    for folder in ("math/add", "math/wrapped", "build/add", ".git/add"):
        for part in ("op_host", "op_kernel"):
            (tmp_path / folder / part).mkdir(parents=True)
    write(tmp_path / "math/add/tests/gen.py")
    write(tmp_path / "test_mine.py")
    (tmp_path / "script.py").write_text("import npusim\nraise SystemExit\n")
    (tmp_path / "two.py").write_text("import npusim\na = npusim.Operator()\nb = npusim.Chain()\n")
    (tmp_path / "math/wrapped.py").write_text("import npusim\nop = npusim.cpp_operator('wrapped')\n")
    names = ["two.py:a", "two.py:b", "math/wrapped.py", "math/add"]
    assert operators_in(tmp_path) == [str(tmp_path / name) for name in names]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["."], "holds no operator"),
        (["tan", "atan_grad", "--soc", "ascend1"], "unknown chip"),
        (["tan", "--junit", "no/x.xml"], "no/"),
    ],
)
def test_bad_arguments_end_it_before_any_work(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["check", *words]) == 2 and message in capsys.readouterr().err
