"""A command whose reader leaves, whose disk is full, or that is told to stop."""

import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

TALKS = """
import npusim

def steps(ctx, x):
    print("x" * 100_000)
    return x

op = npusim.Chain("talks", inputs="x", outputs="y", dtypes="float32", steps=steps, golden=lambda x: x)
"""
TABLE = "testcase_name,input_dtypes,input_shapes\n" + "".join(f'{n},float32,"(8,)"\n' for n in range(3))


@pytest.fixture
def cases(tmp_path):
    (tmp_path / "op.py").write_text(TALKS)
    (tmp_path / "cases.csv").write_text(TABLE)

    def run(*flags, **streams):
        command = [
            sys.executable,
            "-m",
            "npusim",
            "cases",
            "cases.csv",
            "--op",
            "op.py",
            "--junit",
            "out.xml",
        ]
        done = subprocess.run([*command, *flags], cwd=tmp_path, text=True, timeout=120, **streams)
        suite = ElementTree.parse(tmp_path / "out.xml").getroot()[0]
        return done.returncode, done.stderr, [suite.get(key) for key in ("tests", "failures", "skipped")]

    return run


def test_a_closed_pipe_ends_quietly_and_fails_no_case(cases):
    reader, writer = os.pipe()
    os.close(reader)
    assert cases(stdout=writer, stderr=subprocess.PIPE) == (0, "", ["3", "0", "0"])
    assert cases("--jobs", "2", stdout=writer, stderr=writer) == (0, None, ["3", "0", "0"])
    os.close(writer)


def test_a_full_disk_gets_one_line_and_fails_no_case(cases):
    with open("/dev/full", "w") as full:
        status, errors, counts = cases(stdout=full, stderr=subprocess.PIPE)
    assert (status, counts) == (2, ["3", "0", "0"])
    assert errors.startswith("npusim: error: cannot write the output") and errors.count("\n") == 1


def test_sigterm_in_the_middle_of_a_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "y.npy").write_text("old")
    code = (
        "import os, signal, sys; from npusim.cli.main import main\n"
        "os.fsync = lambda file: os.kill(os.getpid(), signal.SIGTERM)\n"
        "sys.exit(main('run tan --shape 8 --output y.npy'.split()))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, "npusim: interrupted\n")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"y.npy": "old"}
