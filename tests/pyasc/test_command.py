import json
import sys
from pathlib import Path

import pytest

from npusim.cli.main import main

SCRIPT = Path(__file__).with_name("scale.py")


@pytest.fixture
def command(capsys):
    def run(*arguments):
        status = main(["pyasc", *map(str, arguments)])
        assert "asc" not in sys.modules
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        assert old in SCRIPT.read_text()
        path = tmp_path / "edited.py"
        path.write_text(SCRIPT.read_text().replace(old, new))
        return path

    return edit


def line_of(text):
    return next(number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1) if text in line)


def test_a_script_runs_on_the_chip_that_it_names(command):
    assert command(SCRIPT, 1024) == (
        0,
        "done with ['1024']\n\nscale[4] on Ascend910B3\nPASSED  no findings\n",
    )


def test_our_flags_may_follow_the_script(command):
    for arguments in (
        ["--soc", "ascend950", SCRIPT, 64, "-r", "x"],
        [SCRIPT, 64, "-r", "x", "--soc=ascend950"],
    ):
        status, text = command(*arguments)
        assert status == 0 and "['64', '-r', 'x']" in text and "on Ascend950" in text
    status, text = command(SCRIPT, 64, "--", "--soc", "mine")
    assert status == 0 and "['64', '--soc', 'mine']" in text


def test_a_wrong_kernel_fails_by_the_scripts_own_assertion(command, edited):
    status, text = command(edited("asc.muls", "asc.adds"), 1024)
    assert status == 1
    assert "assert np.array_equal" in text and "FAILED  the script raised AssertionError" in text
    assert "npusim/" not in text


def test_a_finding_names_the_line_and_the_users_variable(command, edited):
    status, text = command(edited("factor, count=TILE", "factor, count=TILE + 8"), 1024)
    assert status == 1
    assert "error[out-of-bounds]" in text and "'outbox' (buffer 0)" in text
    assert f"edited.py:{line_of('asc.muls')}, core 0" in text


def test_a_missing_queue_step_is_a_race(command, edited):
    status, text = command(
        edited("inbox.enque(loaded)\n    ready = inbox.deque(source.dtype)", "ready = loaded"), 64
    )
    assert status == 1 and "error[race]" in text and "MTE2_V" in text


def test_keep_going_and_allow(command):
    status, text = command(SCRIPT, 1000)
    assert status == 1 and f"scale.py:{line_of('finished, count')}" in text and "done with" not in text
    status, text = command("--keep-going", SCRIPT, 1000)
    assert status == 1 and "error[out-of-bounds]" in text and "done with" in text
    status, text = command("--allow", "out-of-bounds", SCRIPT, 1000)
    assert status == 0 and "note[out-of-bounds]" in text
    assert command("--strict", "--allow", "out-of-bounds", SCRIPT, 1000)[0] == 1


def test_a_fault_that_the_script_swallows_still_fails(command, edited):
    call = "scale[CORES, rt.current_stream()](x, y, x.size, BUFFERS=2)"
    assert command(edited(call, f"try: {call}\n    except Exception: sys.exit(0)"), 1000)[0] == 1


def test_the_scripts_exit_status_is_kept(command, edited):
    assert command(edited("print(", "sys.exit(7); print("), 64)[0] == 7


def test_json(capsys):
    assert main(["pyasc", "--json", "--keep-going", str(SCRIPT), "1000"]) == 1
    summary = json.loads(capsys.readouterr().out)
    assert not summary["ok"] and summary["launches"][0]["tiling"]["block_dim"] == 4
    assert {finding["kind"] for finding in summary["findings"]} == {"gm-overrun", "out-of-bounds"}


@pytest.mark.parametrize(("size", "status"), [(1024, 0), (1000, 1)])
def test_report_and_trace_are_written_after_a_fault_too(command, tmp_path, size, status):
    report, trace = tmp_path / "run.html", tmp_path / "run.json"
    assert command("--report", report, "--trace", trace, SCRIPT, size)[0] == status
    assert "inbox" in report.read_text()
    assert any(event.get("name") == "Muls" for event in json.loads(trace.read_text())["traceEvents"])


def test_the_cube_unit_on_the_host_is_not_modelled(command, edited):
    status, text = command(
        edited("    x = np.arange", "    asc.lib.host.MatmulApiTiling()\n    x = np.arange"), 64
    )
    assert status == 1 and "error[not-modelled]" in text and "edited.py" in text


def test_bad_input(command, edited, tmp_path):
    for arguments, words in [
        ([], "name the script"),
        ([tmp_path / "absent.py"], "cannot read"),
        ([tmp_path], "cannot read"),
        ([edited("def scale(", "def scale(("), 64], "is not Python"),
        (["--soc", "ascend1", SCRIPT, 64], "ascend1"),
        (["--allow", "rase", SCRIPT, 64], "did you mean 'race'"),
        ([SCRIPT, 64, "--soc"], "put -- before it"),
        (["--report", tmp_path / "no" / "r.html", SCRIPT, 64], "does not exist"),
    ]:
        status, text = command(*arguments)
        assert status == 2 and words in text and "Traceback" not in text and "done with" not in text
