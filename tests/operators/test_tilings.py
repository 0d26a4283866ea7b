"""The tilings of AtanGrad and Tan against the upstream formulas (hicann/ops-math, experimental/math)."""

import math

import ml_dtypes
import numpy as np
import pytest

import npusim
from npusim.kernels.atan_grad import atan_grad
from npusim.kernels.tan import tan
from npusim.machine.observer import Observer

BF16 = ml_dtypes.bfloat16
CORES = {"ascend910b": 48, "Ascend910B4": 40, "ascend950": 64}
SIZES = [1, 31, 32, 33, 1024, 1025, 1280, 1281, 1536, 1537, 2048, 2049, 336_384, 336_385, 2**24, 2**31 + 1]


def ub_used(op, *inputs, **options):
    class Top(Observer):
        def end_core(self, core):
            self.bytes = core.tpipe.top

    top = Top()
    assert op.run(*inputs, options=npusim.Options(observers=[top]), **options).ok
    return top.bytes


@pytest.mark.parametrize(
    ("dtypes", "size", "on_910b", "on_950"),
    [
        ([np.float32], 1024, (12256, 196096), (15872, 253952)),
        ([np.float32], 1025, (7008, 196224), (9056, 253568)),
        ([np.float16, BF16], 1024, (7008, 154176), (9056, 199232)),
        ([np.float16, BF16], 1025, (4896, 137088), (6336, 177408)),
    ],
)
@pytest.mark.parametrize("chip", CORES)
def test_atan_grad_tile_and_ub_use(chip, dtypes, size, on_910b, on_950):
    for dtype in dtypes:
        x = npusim.Spec((size,), dtype)
        tiling = atan_grad.tile(x, x, soc=chip)
        assert tiling.template["BUFFER_MODE"] == (size > 1024)
        found = (tiling.data.ubFactor, ub_used(atan_grad, x, x, soc=chip))
        assert found == (on_950 if "950" in chip else on_910b)


@pytest.mark.parametrize(
    ("dtype", "key", "expected"), [(np.float32, 0, (8160, 195840)), (np.float16, 1, (12256, 196096))]
)
def test_tan_tile_and_ub_use(dtype, key, expected):
    x = npusim.Spec((100,), dtype)
    assert tan.tile(x).key == key
    assert (tan.tile(x).data.ubFactor, ub_used(tan, x)) == expected


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("chip", "cores"), CORES.items())
def test_the_split_over_cores(chip, cores, size):
    x, share = npusim.Spec((size,), np.float32), math.ceil(size / cores)
    for tiling, per_core in (
        (atan_grad.tile(x, x, soc=chip), 32 * math.ceil(share / 32)),
        (tan.tile(x, soc=chip), share),
    ):
        assert (tiling.data.totalNum, tiling.data.blockFactor) == (size, per_core)
        assert (tiling.block_dim, tiling.workspace_size) == (math.ceil(size / per_core), 0)


def test_an_empty_tensor_launches_no_core_of_atan_grad_and_one_of_tan(soc):
    x = npusim.Spec((3, 0), np.float16)
    assert atan_grad.tile(x, x, soc=soc).block_dim == 0
    tiling = tan.tile(x, soc=soc)
    assert (tiling.block_dim, tiling.key, list(tiling.fields.values())) == (1, 0, [0, 0, 0])
