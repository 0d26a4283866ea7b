"""Register-level kernels in C++."""

import re
from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

pytest.importorskip("ziglang")

SOURCE = Path(__file__).with_name("registers.cpp")
X = np.random.default_rng(0).normal(size=200).astype(np.float32)


@pytest.fixture(scope="module")
def run():
    kernel = npusim.load_kernel(f"{SOURCE}:registers")

    def launch(scenario, soc="ascend950"):
        y = np.zeros_like(X)
        return npusim.launch(kernel, X, y, scenario, soc=soc, on_fault="report").findings, y

    return launch


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        (0, X.astype(np.float16).astype(np.float32)),
        (1, np.where(X < 0, -X / np.float32(3), X)),
        (2, X[::2] + X[1::2]),
        (4, (X[:64].view(np.int32).astype(np.int64) ** 2 >> 32).astype(np.int32)),
        (5, np.append(X[:64], np.full(64, X[5]))),
    ],
)
def test_values(run, scenario, expected):
    findings, y = run(scenario)
    assert not findings and y[: len(expected)].tobytes() == expected.tobytes()


@pytest.mark.parametrize(("scenario", "kind"), [(3, "leftover"), (6, "race")])
def test_a_finding_has_the_cpp_line(run, scenario, kind):
    (finding,), _ = run(scenario)
    assert (finding.kind, finding.file) == (kind, str(SOURCE))
    assert SOURCE.read_text().splitlines()[finding.line - 1].endswith(f"// {kind}")


def test_ascend910b_has_no_registers(run):
    (finding,), _ = run(0, "ascend910b")
    assert finding.kind == "unsupported"


def test_the_header_has_every_name():
    header = Path(npusim.__file__).parent / "frontends/cpp/include/kernel/npusim_registers.h"
    words = set(re.findall(r"\w+", header.read_text()))
    functions = {name for name in ac.Reg.__all__ if not isinstance(getattr(ac.Reg, name), type)}
    assert not {name for name in functions - words if callable(getattr(ac.Reg, name))}
