"""The example operators, on both chips, against their golden functions and against PyTorch."""

from pathlib import Path

import numpy as np
import pytest

import npusim
from npusim.host.inputs.data import random_inputs

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["add", "add_by_hand", "sum_all_cores", "sum_atomic", "softmax", "gelu", "where"]


def example(name):
    return npusim.load_operator(EXAMPLES / f"{name}.py")


def specs(op, row, shape):
    return {item.name: npusim.Spec(shape, row[item.name]) for item in op.inputs}


def complaints(run):
    return [str(finding) for finding in run.findings if finding.severity != "note"]


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 33), (129, 1001)])
@pytest.mark.parametrize("name", NAMES)
def test_an_example_matches_its_golden_function(name, shape, soc):
    op, chip = example(name), npusim.load_soc(soc).replace(vector_cores=3)
    for row in op.rows(chip):
        run = op.run(**random_inputs(op, specs(op, row, shape)), soc=chip)
        assert not complaints(run)
        assert run.complete and run.accuracy and all(accuracy.ok for accuracy in run.accuracy.values())


@pytest.mark.parametrize("name", NAMES)
def test_an_example_runs_dry_to_the_end(name, soc):
    op = example(name)
    run = op.run(**specs(op, op.rows(npusim.load_soc(soc))[0], (500, 4001)), soc=soc)
    assert not complaints(run) and run.complete


@pytest.mark.parametrize("name", ["softmax", "gelu"])
def test_against_pytorch(name, soc):
    torch = pytest.importorskip("torch")
    x = np.random.default_rng(0).uniform(-5, 5, (7, 300)).astype(np.float32)
    wide = torch.from_numpy(x).double()
    expected = torch.softmax(wide, -1) if name == "softmax" else torch.nn.functional.gelu(wide)
    np.testing.assert_allclose(example(name)(x, soc=soc), expected.numpy(), rtol=1e-5, atol=2e-6)


def test_the_order_of_the_cores_moves_an_atomic_sum_but_not_one_through_the_workspace():
    x = np.zeros((3, 8192), np.float32)  # a row a core
    x[:, 0] = 2**24, 1, 1
    assert example("sum_atomic")(x) == 2**24  # each 1 is half an ULP, and is rounded away
    assert example("sum_atomic")(x, core_order="reverse") == 2**24 + 2
    assert example("sum_all_cores")(x) == example("sum_all_cores")(x, core_order="reverse")


def test_softmax_rejects_a_row_that_does_not_fit():
    with pytest.raises(npusim.InputError, match="does not fit UB"):
        example("softmax").tile(npusim.Spec((2, 100_000), np.float32))


def test_the_design_example_runs_unchanged(shared, soc):
    add = npusim.load_operator(shared / "examples" / "add.py")
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, 500_003)).astype(np.float16)
    run = add.run(x, y, soc=soc)
    assert not run.findings
    assert run.outputs["z"].tobytes() == (x + y).tobytes()
