"""The basic calls for resources, order, movement and scalars, from C++."""

from pathlib import Path

import numpy as np
import pytest

import npusim

pytest.importorskip("ziglang")

#: For each part of the kernel, the numbers that it leaves at the start of y.
EXPECTED = [
    [16, 8, 63, 62, 48, 3, 64, 3.140625, 3, 3.142578125, 0, 1, 1, 0, 0, 0, 1, 1, 21, 8, 128],
    [1024, 4096, 16],
    [2] * 8 + [1] * 8,
    [6, 3, 9, 5, 3.5, 9, 16, 9, 0],
    [4.5, 1, -5, -3, -10, 2, 2, -2.5, 256, 10, 1, 17, 99, 16, 0, 5, 7, 6, 1, 2, 1, 248 * 1024],
]


@pytest.fixture(scope="module")
def kernel():
    return npusim.load_kernel(f"{Path(__file__).with_name('basic_calls.cpp')}:basics")


@pytest.mark.parametrize("part", range(len(EXPECTED)))
def test_each_part(kernel, part, soc):
    x, y, workspace = np.arange(256, dtype=np.float32), np.zeros(256, np.float32), np.zeros(1024, np.uint8)
    run = npusim.launch(kernel, x, y, workspace, part, soc=soc, block_dim=1 + (part == 2), on_fault="report")
    if (part, soc) == (4, "ascend910b"):
        assert [(each.kind, each.source.strip()) for each in run.findings] == [("assertion", "Trap();")]
        return
    assert not run.findings, "\n".join(map(str, run.findings))
    assert list(y[: len(EXPECTED[part])]) == EXPECTED[part]
    assert part != 1 or list(y[199:206]) == [0, 7, 7, 7, 7, 7, 0]
