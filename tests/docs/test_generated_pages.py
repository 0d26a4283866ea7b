"""docs/fidelity.md and docs/instructions.md are what the code says today, and leave nothing out."""

import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac
from npusim.numerics.grades import UNGRADED, Level, grade

ROOT = Path(__file__).parents[2]


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda module: importlib.import_module(f"tools.docs.{module}")


def text(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def test_the_committed_pages_are_current(tool):
    assert tool("__main__").main(["--check"]) == 0, "run `python -m tools.docs` and commit the result"


def test_a_stale_page_fails_the_check_and_is_then_rewritten(tool, tmp_path, monkeypatch, capsys):
    command, page = tool("__main__"), tmp_path / "page.md"
    monkeypatch.setattr(command, "PAGES", {"page.md": lambda: "new\n"})
    page.write_text("old\n")
    assert command.main(["--check", "--folder", str(tmp_path)]) == 1
    assert "out of date" in capsys.readouterr().err
    assert page.read_text() == "old\n"
    assert command.main(["--folder", str(tmp_path)]) == 0
    assert page.read_text() == "new\n"


def test_every_instruction_has_a_grade_and_a_meaning(tool, soc):
    chip = npusim.load_soc(soc)
    instructions = [entry for entry in tool("api").entries() if entry.decides_bits]
    assert set(chip.dtype_table) | {"Cast", "Sin", "BroadCast"} <= {n for e in instructions for n in e.names}
    for entry in instructions:
        assert grade(entry.name, chip.rules) != UNGRADED, entry.name
        assert entry.function.__doc__, entry.name
        assert f"`{entry.name}`" in text("fidelity.md")
    assert grade("Matmul", chip.rules) == UNGRADED


def test_every_public_function_is_in_the_reference():
    listed = set(re.findall(r"[*`](\w+)[*`]", text("instructions.md")))
    assert {name for name in ac.__all__ if inspect.isfunction(getattr(ac, name))} <= listed


@pytest.mark.parametrize(
    ("name", "on_910b", "on_950"),
    [
        ("Add", Level.EXACT, Level.EXACT),
        ("Sin", Level.EXACT, Level.EXACT),
        ("Reciprocal", Level.FITTED, Level.WITHIN_1_ULP),
        ("MulAddDst", Level.FITTED, Level.EXACT),
        ("ShiftLeft", Level.FITTED, Level.GUESSED),
        ("Div", Level.WITHIN_1_ULP, Level.WITHIN_1_ULP),
        ("Tanh", Level.WITHIN_1_ULP, Level.WITHIN_1_ULP),
    ],
)
def test_a_grade_follows_the_chips_rules(name, on_910b, on_950):
    assert grade(name, npusim.load_soc("ascend910b").rules).level is on_910b
    assert grade(name, npusim.load_soc("ascend950").rules).level is on_950


def test_the_manuals_library_examples_hold_to_six_digits(tool, soc):
    published = tool("published")
    for example in published.LIBRARY_EXAMPLES:
        atol = 1e-6 if example.dtype == np.float32 else 5e-4
        for row in published.compare(example, soc):
            assert float(row.ours) == pytest.approx(float(row.published), abs=atol), row


def test_the_gaps_that_the_page_names_are_real(tool):
    published, page = tool("published"), text("fidelity.md")
    saturating = [example for example in published.BOUNDARY_VALUES if example.saturate]
    reproduced = all(row.agrees for example in saturating for row in published.compare(example, "ascend910b"))
    assert ("always wrap" in page) != reproduced
    assert not any(
        row.agrees for shift in published.SIGNED_SHIFTS for row in published.compare(shift, "ascend910b")
    )
