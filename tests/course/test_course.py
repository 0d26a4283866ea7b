"""The course does what its pages say: lessons pass, exercises fail as named, and solutions pass."""

import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

COURSE = Path(__file__).resolve().parents[2] / "docs" / "course"
FOUR_CORES = str(COURSE / "four_cores.yaml")
STALE = "run `python docs/course/refresh.py`, see that the text still fits, and commit the result"

each_lesson = pytest.mark.parametrize("number", range(1, 10))
#: The last lesson is about registers, which only one chip has.
CHIPS = {number: {"ascend950"} if number == 9 else {"ascend910b", "ascend950"} for number in range(1, 10)}


def read(name):
    return (COURSE / name).read_text(encoding="utf-8")


def page(number):
    (path,) = COURSE.glob(f"{number}-*.md")
    return read(path)


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def solution(number):
    """The text that the page's solution replaces, and its replacement."""
    (diff,) = blocks("diff", page(number))
    lines = diff.splitlines(keepends=True)
    return ["".join(line[1:] for line in lines if line[0] != sign) for sign in "+-"]


def run(op, **keywords):
    return npusim.run_operator(str(COURSE / op) if isinstance(op, str) else op, **keywords)


def kinds(result):
    return [finding.kind for finding in result.findings]


@pytest.fixture(autouse=True)
def refresh(monkeypatch):
    """The course's script. Its neighbours can be imported for the length of a test."""
    monkeypatch.syspath_prepend(COURSE)
    yield importlib.import_module("refresh")
    for path in COURSE.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture
def edited(tmp_path):
    def edit(name, old, new):
        source = read(name)
        assert source.count(old) == 1
        (tmp_path / name).write_text(source.replace(old, new), encoding="utf-8")
        return npusim.load_operator(str(tmp_path / name))

    return edit


@each_lesson
def test_a_lesson_runs_clean_on_its_chips(number):
    for soc in CHIPS[number]:
        result = run(f"lesson{number}.py", soc=soc)
        assert kinds(result) == []
        assert result.complete and result.accuracy


@each_lesson
def test_an_exercise_fails_as_named_and_its_solution_passes(number, edited):
    named = re.search(rf"^\| \[{number}\. .* `([a-z-]+)` \|$", read("README.md"), re.MULTILINE)[1]
    assert f"$ npusim check -x exercise{number}.py\nerror[{named}]" in page(number)
    (failure,) = npusim.check(str(COURSE / f"exercise{number}.py"), fail_fast=True, effort=0.1).failures
    assert failure.finding.kind == named

    solved = edited(f"exercise{number}.py", *solution(number))
    assert kinds(run(solved, shape=failure.shape, soc=failure.soc)) == []
    result = npusim.check(solved, strict=True, effort=0.1)
    assert result.ok, str(result)
    assert {row.soc for row in result.coverage if row.with_data} == CHIPS[number]


@pytest.mark.parametrize("number", [1, 2, 3, 4, 7])
def test_an_exercise_that_is_said_to_work_on_its_own_shape_does(number):
    assert run(f"exercise{number}.py").ok


@each_lesson
def test_the_quoted_output_is_what_the_commands_print(number, refresh):
    text = page(number)
    assert len(refresh.QUOTE.findall(text)) == len(blocks("console", text)) >= 2
    assert refresh.requoted(text) == text, STALE


@each_lesson
def test_the_quoted_code_is_in_the_lesson(number):
    source = read(f"lesson{number}.py") + read("tiles.py")
    for block in blocks("python", page(number)):
        remaining = (line.strip() for line in source.splitlines())
        for line in map(str.strip, block.splitlines()):
            assert line == "..." or line in remaining, line


def test_the_pictures_are_current_and_all_shown(refresh):
    shown = {name for number in range(1, 9) for name in re.findall(r"\(pictures/(.*)\.svg\)", page(number))}
    assert shown == set(refresh.PICTURES) == {path.stem for path in (COURSE / "pictures").iterdir()}
    assert [
        name for name, draw in refresh.PICTURES.items() if draw() != read(f"pictures/{name}.svg")
    ] == [], STALE


def test_every_link_leads_to_a_file():
    links = {link for path in COURSE.glob("*.md") for link in re.findall(r"\]\(([^)#]+)", read(path))}
    assert "lesson1.py" in links
    assert [link for link in links if not (COURSE / link).exists()] == []


@pytest.mark.parametrize(
    ("name", "old", "new", "kind"),
    [
        ("lesson1.py", "ac.PipeBarrier(ac.PIPE_ALL)", "", "race"),
        (
            "lesson3.py",
            "ac.DataCopyPad(y[offset], local, burst(count * 4))",
            "ac.DataCopy(y[offset], local, npusim.ceil_align(count, 8))",
            "gm-overrun",
        ),
        ("lesson7.py", "ac.Duplicate(sums, 0.0, TILE)", "", "uninitialized"),
    ],
)
def test_an_edit_that_a_page_suggests_gives_its_finding(name, old, new, kind, edited):
    assert kinds(run(edited(name, old, new))) == [kind]


def test_registers_give_the_same_bits_in_less_of_the_vector_pipes_time(edited):
    memory, registers = (
        run("lesson9.py", soc="ascend950", attrs={"registers": r}, timing=True) for r in (False, True)
    )
    assert np.array_equal(memory.outputs["y"], registers.outputs["y"])
    assert registers.timeline.busy_us["V"] < memory.timeline.busy_us["V"] / 2
    wrong_mask = edited("lesson9.py", "UpdateMask(np.float32", "UpdateMask(np.float16")
    assert kinds(run(wrong_mask, soc="ascend950")) == ["uninitialized"]


def test_a_hundred_tiles_start_34_cores():
    assert run("lesson2.py", shape=(102400,)).tiling.block_dim == 34


def test_a_dropped_tail_is_named_at_its_line():
    warning = run("exercise3.py", shape=(4001,)).findings[0]
    assert warning.kind == "truncated-copy" and warning.source.startswith("ac.DataCopy(y")


def test_a_second_buffer_saves_time_only_with_several_tiles():
    def gain(tiles):
        one, two = (
            run("lesson5.py", soc=FOUR_CORES, shape=(4 * tiles * 8192,), attrs={"buffers": n}, timing=True)
            for n in (1, 2)
        )
        return one.time_us / two.time_us

    assert gain(8) > 1.25
    assert gain(1) == pytest.approx(1, abs=0.05)


def test_the_table_of_round_modes(soc):
    def cast(x, y, mode):
        wide = ac.LocalTensor(np.float32, ac.TPosition.VECCALC, 0, 16)
        narrow = ac.LocalTensor(np.float16, ac.TPosition.VECCALC, 64, 16)
        ac.DataCopy(wide, x, 16)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.Cast(narrow, wide, mode, 16)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(y, narrow, 16)

    header, *rows = (line.strip("| ").split(" | ") for line in page(6).splitlines() if line.startswith("| "))
    assert len(rows) == 5
    for mode, _, *results in rows:
        x, y = np.resize(np.array(header[2:], np.float32), 16), np.empty(16, np.float16)
        npusim.launch(cast, x, y, ac.RoundMode[mode.strip("`")], soc=soc)
        assert y[:3].tolist() == [float(result) for result in results]


def test_truncation_passes_though_it_is_off():
    result = run("lesson6.py", attrs={"mode": "CAST_TRUNC"})
    assert result.ok and result.accuracy["y"].max_ulp == 1


def test_the_race_overlaps_in_time_and_leaves_the_values_right():
    def second_load_and_first_exp(fixed):
        result = run("lesson8.py", soc=FOUR_CORES, attrs={"fixed": fixed}, on_fault="report", timing=True)
        assert result.accuracy["y"].ok and result.ok == fixed
        return result.timeline.spans["MTE2"][1], result.timeline.spans["V"][0]

    load, exp = second_load_and_first_exp(fixed=False)
    assert load.start < exp.end and exp.start < load.end
    load, exp = second_load_and_first_exp(fixed=True)
    assert load.start >= exp.end


def test_the_last_exercise_hides_a_second_race(edited):
    old, new = solution(8)
    half_solved = edited("exercise8.py", old, new[: new.index(old)] + old)
    (failure,) = npusim.check(half_solved, fail_fast=True, effort=0.1).failures
    assert failure.finding.kind == "race" and "MTE3_V" in failure.finding.message
