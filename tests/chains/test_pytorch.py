"""Both chains against PyTorch on the CPU, which gets the same values in float64."""

import numpy as np
import pytest

from npusim.kernels.batch_norm_stats import batch_norm_stats
from npusim.kernels.std_mean import std_mean

torch = pytest.importorskip("torch")

#: About one rounding of the result, and for 16-bit types one of the mean.
TOLERANCE = {"float32": 2e-6, "float16": 2**-10, "bfloat16": 2**-7}


def tensor(rng, rank, dtype):
    shape = rng.integers(2 if rank < 5 else 1, 7 if rank < 5 else 4, rank)
    return torch.from_numpy(rng.uniform(-2, 2, shape)).to(getattr(torch, dtype))


def assert_close(results, expected, tolerance):
    for ours, theirs in zip(results, expected, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours.astype(np.float64), theirs.numpy(), tolerance, tolerance)


@pytest.mark.parametrize("rank", range(2, 9))
@pytest.mark.parametrize("dtype", TOLERANCE)
def test_std_mean(soc, rank, dtype):
    rng = np.random.default_rng([rank, len(dtype), dtype == "float16"])
    for correction, keepdim, reduced in (
        (0, False, 1),
        (1, True, rank // 2),
        (2, False, rank - 1),
        (1, False, 0),
    ):
        x = tensor(rng, rank, dtype)
        dim = [int(axis - rank * rng.integers(2)) for axis in rng.permutation(rank)[:reduced]] or None
        correction = min(correction, np.prod([x.shape[axis] for axis in dim or range(rank)]).item() - 1)
        attrs = {"dim": dim, "correction": correction, "keepdim": keepdim}
        assert_close(std_mean(x, soc=soc, **attrs), torch.std_mean(x.double(), **attrs), TOLERANCE[dtype])


@pytest.mark.parametrize("rank", range(2, 9))
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_batch_norm_stats(soc, rank, dtype):
    x = tensor(np.random.default_rng(rank), rank, dtype)
    _, *expected = torch.native_batch_norm(x.double(), None, None, None, None, True, 0.1, 1e-3)
    assert_close(batch_norm_stats(x, eps=1e-3, soc=soc), expected, TOLERANCE["float32"])


def test_rows_of_many_tiles(soc):
    x = torch.from_numpy(np.random.default_rng(0).normal(3, 2, (7, 2, 5001)).astype(np.float32))
    assert_close(std_mean(x, dim=(-1, 0), soc=soc), torch.std_mean(x.double(), (-1, 0)), TOLERANCE["float32"])
