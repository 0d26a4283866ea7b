"""The kernel that docs/porting.md prints."""

import re
from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac

GUIDE = (Path(__file__).parents[2] / "docs" / "porting.md").read_text(encoding="utf-8")
(CPP,), (PYTHON,) = (
    re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL) for language in ("cpp", "python")
)


def execute(source):
    names = {}
    exec(compile(source, "porting.md", "exec"), names)
    return names


def assert_normalized(x, y):
    positive = np.maximum(x.astype(np.float64), 0)
    expected = positive / (positive.sum(axis=1, keepdims=True) + 1e-12)
    np.testing.assert_allclose(y, expected, rtol=2**-10, atol=2**-24)


def test_it_runs_as_printed():
    names = execute(PYTHON)
    assert not names["run"].findings
    assert_normalized(names["x"], names["y"])


@pytest.mark.parametrize("shape", [(1, 1), (3, 64), (7, 1001)])
def test_other_shapes_on_both_chips_and_dry(soc, shape):
    kernel = execute(PYTHON)["normalize_rows"]
    x, y = np.random.default_rng(1).uniform(-2, 2, shape).astype(np.float16), np.empty(shape, np.float16)
    for tensors in ((x, y), [npusim.Spec(shape, np.float16)] * 2):
        assert not npusim.launch(kernel, *tensors, *shape, block_dim=2, soc=soc).findings
    assert_normalized(x, y)


def test_the_mistake_that_it_describes_is_found():
    with pytest.raises(npusim.KernelFault) as caught:
        execute(PYTHON.replace("ac.CMPMODE.GT, padded", "ac.CMPMODE.GT, cols"))
    assert {finding.kind for finding in caught.value.run.findings} == {"suspicious", "uninitialized"}


def test_both_languages_make_the_same_calls_in_the_same_order():
    def calls(source):
        return re.findall(r"\b([A-Z]\w+)(?:<\w+>)?\(", source[source.index("pipe.InitBuffer") :])

    assert calls(CPP) == [name for name in calls(PYTHON) if name != "DataCopyExtParams"]


def test_every_name_in_the_rules_exists():
    assert set(re.findall(r"\bac\.(\w+)", GUIDE)) <= set(ac.__all__)
