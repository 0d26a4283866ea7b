"""The compiled machine is used only while it matches its sources."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from npusim import compiled
from npusim.machine import core

PROBE = "import npusim.machine.core as core, npusim.compiled as c; print(c.COMPILED, core.__file__.endswith('.py'))"


def test_the_form_that_is_announced_is_the_one_that_runs():
    assert core.__file__.endswith(".py") is not compiled.COMPILED


@pytest.mark.skipif(not compiled.COMPILED, reason="this install is not compiled")
def test_an_edit_or_the_switch_brings_the_sources_back(tmp_path):
    shutil.copytree(
        compiled.PACKAGE, tmp_path / "npusim", ignore=shutil.ignore_patterns("frontends", "studies")
    )

    def probe(**settings):
        command = [sys.executable, "-c", PROBE]
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | settings, text=True).split()

    assert probe() == ["True", "False"]
    assert probe(NPUSIM_COMPILED="0") == ["False", "True"]
    with Path(tmp_path, "npusim", "machine", "memory", "ranges.py").open("a") as source:
        source.write("EDITED = True\n")
    assert probe() == ["False", "True"]
