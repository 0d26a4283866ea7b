import json
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

import npusim
from npusim.cli.main import main

TOYS = Path(__file__).parent / "toy_ops.py"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder. TWICE and PICKY stand for the toy operators."""
    monkeypatch.chdir(tmp_path)
    toys = {"TWICE": f"{TOYS}:twice", "PICKY": f"{TOYS}:picky"}

    def run(line):
        status = main([toys.get(word, word) for word in shlex.split(line)])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def twice():
    return npusim.load_operator(f"{TOYS}:twice")


@pytest.fixture
def line_of():
    """The number of the toy operators' line that holds a text."""
    lines = TOYS.read_text().splitlines()
    return lambda text: next(number for number, line in enumerate(lines, 1) if text in line)
