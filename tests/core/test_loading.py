"""An operator's file runs with its own neighbouring modules, as they are on disk now."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import npusim

OPERATOR = """
import npusim
{top}

def steps(ctx, x):
    {inside}
    return ctx.fill(x, {value})

op = npusim.Chain("filled", inputs="x", outputs="y", dtypes="float32", steps=steps)
"""
#: How the file reaches its neighbour: at its top, inside its function, the value, and the neighbour's file.
WAYS = {
    "import": ("import common", "", "common.VALUE", "common.py"),
    "from": ("from common import VALUE", "", "VALUE", "common.py"),
    "in a function": ("", "import common", "common.VALUE", "common.py"),
    "package": ("import parts", "", "parts.VALUE", "parts/__init__.py"),
    "bare folder": ("import parts.common", "", "parts.common.VALUE", "parts/common.py"),
    "importlib": ("import importlib; c = importlib.import_module('common')", "", "c.VALUE", "common.py"),
    "sys.path": (
        "import sys; sys.path.append(__file__[:-5] + 'lib'); import common",
        "",
        "common.VALUE",
        "lib/common.py",
    ),
}


def written(folder, way, value):
    top, inside, expression, neighbour = WAYS[way]
    (folder / neighbour).parent.mkdir(parents=True, exist_ok=True)
    (folder / neighbour).write_text(f"VALUE = {value}")
    if not (folder / "op.py").exists():
        (folder / "op.py").write_text(OPERATOR.format(top=top, inside=inside, value=expression))
    return folder / "op.py"


def value_of(op):
    return npusim.run_operator(op, shape=(1,)).outputs["y"][0]


@pytest.mark.parametrize("way", WAYS)
def test_each_file_has_its_own_neighbours_as_they_are_now(tmp_path, way):
    before = sys.path[:]
    first, second = (npusim.load_operator(written(tmp_path / str(n), way, n)) for n in (1, 2))
    assert (value_of(first), value_of(second)) == (1, 2)
    assert npusim.load_operator(tmp_path / "1" / "op.py") is first
    neighbour = tmp_path / "1" / WAYS[way][3]
    status = neighbour.stat()
    written(tmp_path / "1", way, 3)
    if way != "importlib":  # Python's own bytecode cache goes by the time and the size
        os.utime(neighbour, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert value_of(tmp_path / "1" / "op.py") == 3
    assert value_of(first) == 1
    assert sys.path == before and not {"common", "parts"} & set(sys.modules)


def test_a_worker_needs_no_copy_of_the_files(tmp_path):
    sent = pickle.dumps(
        [
            npusim.load_operator(written(tmp_path / way, way, n))
            for n, way in enumerate(("from", "bare folder"))
        ]
    )
    for path in list(tmp_path.rglob("*.py")):
        path.unlink()
    code = "import pickle, sys, numpy; print([op(numpy.ones(1, 'f4')).item() for op in pickle.load(sys.stdin.buffer)])"
    assert subprocess.check_output([sys.executable, "-c", code], input=sent).strip() == b"[0.0, 1.0]"


def test_a_file_that_loads_another_follows_its_changes(tmp_path):
    inner = written(tmp_path / "inner", "import", 1)
    (tmp_path / "outer.py").write_text(f"import npusim\nop = npusim.load_operator({str(inner)!r})")
    assert value_of(tmp_path / "outer.py") == 1
    written(tmp_path / "inner", "import", 2)
    assert value_of(tmp_path / "outer.py") == 2


def test_a_folder_of_data_does_not_hide_a_library(tmp_path):
    (tmp_path / "colorsys").mkdir()
    (tmp_path / "op.py").write_text(
        OPERATOR.format(top="import colorsys", inside="", value="colorsys.ONE_THIRD * 3")
    )
    assert value_of(tmp_path / "op.py") == 1


def test_two_threads_get_the_whole_module(tmp_path):
    (tmp_path / "op.py").write_text(OPERATOR.format(top="import time; time.sleep(0.05)", inside="", value=1))
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(npusim.load_operator, [tmp_path / "op.py"] * 2)
    assert first is second
