"""Chip files of the first release, which lack every key and row that came later, keep working."""

from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim import ascendc as ac
from npusim.chips.soc import load_soc

FOLDER = Path(__file__).parents[1] / "data" / "format_1"


@pytest.fixture(params=["whole", "edited", "extended"])
def chip(request, soc, tmp_path):
    whole, path = FOLDER / f"{soc}.yaml", tmp_path / "mine.yaml"
    if request.param == "whole":
        return whole
    edited = whole.read_text(encoding="utf-8").replace("max_buffers: 64", "max_buffers: 32")
    path.write_text(
        edited if request.param == "edited" else f"extends: {whole}\nmax_buffers: 32", encoding="utf-8"
    )
    assert load_soc(path).max_buffers == 32
    return path


def test_it_takes_the_types_that_its_family_takes(chip, soc):
    old, new = load_soc(chip), load_soc(soc)
    assert (old.dtype_table, old.dtypes_not_modelled) == (new.dtype_table, new.dtypes_not_modelled)


@pytest.mark.parametrize(("name", "inputs"), [("tan", 1), ("atan_grad", 2)])
def test_a_built_in_gives_the_same_bits(chip, soc, name, inputs):
    x = np.linspace(-1, 1, 100, dtype=np.float32)
    old, new = (
        npusim.load_operator(name).run(*[x] * inputs, options=npusim.Options(soc=s)) for s in (chip, soc)
    )
    assert old.ok and [each.kind for each in old.findings] == [each.kind for each in new.findings]
    assert [out.tobytes() for out in old.outputs.values()] == [out.tobytes() for out in new.outputs.values()]


def test_its_own_row_wins(tmp_path):
    text = (FOLDER / "ascend950.yaml").read_text(encoding="utf-8")
    (tmp_path / "mine.yaml").write_text(
        text.replace("\ndtypes:\n", '\ndtypes:\n  Prelu: ""\n'), encoding="utf-8"
    )

    def kernel():
        x = ac.LocalTensor(np.float32, ac.TPosition.VECCALC, 0, 8)
        ac.Duplicate(x, 1, 8)
        ac.Prelu(x, x, x, 8)

    assert npusim.launch(kernel, soc=FOLDER / "ascend950.yaml").ok
    run = npusim.launch(kernel, soc=tmp_path / "mine.yaml", on_fault="report")
    assert [finding.kind for finding in run.findings] == ["unsupported"]
