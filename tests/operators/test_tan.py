"""Tan against float64, at the tolerances of the upstream tests. Upstream does not publish its cases."""

import itertools

import numpy as np
import pytest

from npusim.kernels.tan import tan

SHAPES = [(), (7,), (33, 47), (2, 3, 1, 2, 5, 1, 2, 3), (600_001,), (48, 32)]
RANGES = [(-1, 1), (-1e-3, 1e-3), (-1.5, 1.5), (1.7, 4.6), (-10, 10), (-100, 100)]
CASES = [
    *((np.float32, 1e-4, 1e-6, *case) for case in itertools.product(SHAPES, RANGES)),
    *((np.float16, 1e-3, 1e-3, *case) for case in itertools.product(SHAPES[:5], RANGES[::2] + RANGES[-1:])),
]


@pytest.mark.parametrize(("dtype", "rtol", "atol", "shape", "limits"), CASES)
def test_at_upstream_tolerances(dtype, rtol, atol, shape, limits, soc):
    x = np.asarray(np.random.default_rng(0).uniform(*limits, shape)).astype(dtype)
    y = tan(x, soc=soc)
    assert (y.shape, y.dtype) == (shape, dtype)
    np.testing.assert_allclose(y, np.tan(x.astype(np.float64)), rtol=rtol, atol=atol)


def test_empty_and_strided_inputs(soc):
    assert tan(np.empty((2, 0), np.float16), soc=soc).shape == (2, 0)
    x = np.random.default_rng(0).uniform(-1, 1, (50, 70)).astype(np.float32).T[::2]
    assert tan(x, soc=soc).tobytes() == tan(x.copy(), soc=soc).tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_the_upstream_quirks_are_notes_and_no_faults(dtype):
    findings = tan.run(np.ones(1000, dtype)).findings
    assert findings and {(finding.kind, finding.severity) for finding in findings} == {
        ("portability", "note")
    }


def test_the_published_sample(soc):
    """From hicann/ops-math, experimental/math/tan/docs/aclnnTan.md."""
    x = np.float32([[0, 0.5, 1, -1], [0.25, -0.5, 2, -2]])
    printed = " ".join(f"{value:.4f}" for value in tan(x, soc=soc).flat)
    assert printed == "0.0000 0.5463 1.5574 -1.5574 0.2553 -0.5463 -2.1850 2.1850"
