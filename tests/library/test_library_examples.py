"""The example operators that are built on the library, against PyTorch."""

from pathlib import Path

import numpy as np
import pytest

import npusim

torch = pytest.importorskip("torch")

RANDOM = np.random.default_rng(0)


def example(name):
    return npusim.load_operator(Path(__file__).parents[2] / "examples" / f"{name}.py")


@pytest.mark.parametrize("shape", [(3, 33), (2, 70_001)])
def test_add_rms_norm(shape, soc):
    x1, x2, gamma = (RANDOM.uniform(-2, 2, each).astype(np.float32) for each in (shape, shape, shape[1:]))
    expected = torch.nn.functional.rms_norm(
        torch.tensor(x1 + x2).double(), shape[1:], torch.tensor(gamma).double(), 1e-6
    )
    np.testing.assert_allclose(example("add_rms_norm")(x1, x2, gamma, soc=soc), expected, rtol=1e-6)


def test_quant_per_token(soc):
    x = (RANDOM.uniform(-1, 1, (5, 1001)) * [[0], [0.1], [1], [100], [60_000]]).astype(np.float16)
    y, scale = example("quant_per_token")(x, soc=soc)
    assert np.abs(y).max(axis=1).tolist() == [0, 127, 127, 127, 127]
    assert (np.abs(y * scale[:, None] - x) <= 0.6 * scale[:, None]).all()


def test_swiglu(soc):
    x = RANDOM.uniform(-6, 6, (3, 8198)).astype(np.float32)
    gate, up = torch.tensor(x).double().chunk(2, -1)
    np.testing.assert_allclose(example("swiglu")(x, soc=soc), torch.nn.functional.silu(gate) * up, rtol=4e-7)


@pytest.mark.parametrize("name", ["add_rms_norm", "quant_per_token", "swiglu"])
def test_a_short_check_passes(name):
    assert npusim.check(example(name), soc="ascend910b", dtype="float16", effort=0.1).ok
