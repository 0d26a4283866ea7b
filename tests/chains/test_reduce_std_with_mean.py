import ml_dtypes
import numpy as np
import pytest

import npusim
from npusim.kernels.reduce_std_with_mean import reduce_std_with_mean as op

BF16 = ml_dtypes.bfloat16
FORTY_CORES = "Ascend910B4"


def about_zero(x, **keywords):
    return op(x, np.zeros_like(x), **keywords)


# ubLength = down32(floor((U - 8196) / b)), with U = 196352 or 253952, and b = 24 or 20.
@pytest.mark.parametrize(
    ("chip", "dtype", "shape", "block_dim", "rows_a_core", "tile", "key"),
    [
        ("ascend910b", np.float32, (32, 10**6), 1, 32, 7808, 1),
        ("ascend910b", np.float16, (33, 10**6), 2, 32, 9376, 0),
        ("ascend910b", BF16, (48 * 32, 9375), 48, 32, 9375, 2),
        ("ascend910b", np.float32, (48 * 32 + 1, 7809), 25, 64, 7808, 1),
        ("ascend950", np.float32, (64 * 32, 10**6), 64, 32, 10208, 1),
        ("ascend950", BF16, (64 * 32 + 1, 10**6), 33, 64, 12256, 2),
        (FORTY_CORES, np.float32, (40 * 32, 5), 40, 32, 5, 1),
        (FORTY_CORES, np.float16, (48 * 32, 5), 24, 64, 5, 0),
        (FORTY_CORES, np.float32, (10**5, 1), 40, 2528, 1, 1),
        ("ascend910b", np.float32, (0, 7), 1, 0, 7, 1),
    ],
)
def test_tiling(chip, dtype, shape, block_dim, rows_a_core, tile, key):
    spec = npusim.Spec(shape, dtype)
    tiling = op.tile(spec, spec, soc=chip, correction=2, eps=0.1, invert=True)
    assert (tiling.block_dim, tiling.key, tiling.workspace_size) == (block_dim, key, 0)
    assert tiling.fields == {
        **{
            "totalNonReduce": shape[0],
            "reduceLength": shape[1],
            "blockFactor": rows_a_core,
            "ubLength": tile,
        },
        **{"correction": 2, "eps": np.float32(0.1), "invert": True},
    }


@pytest.mark.parametrize("dtype", [np.float32, np.float16, BF16])
@pytest.mark.parametrize(
    ("shape", "attrs"),
    [
        ((), {}),
        ((0, 5), {}),
        ((3, 0, 4), {"keepdim": True}),
        ((35, 3), {"correction": 1}),
        ((2, 12300), {"invert": True, "eps": 1e-5}),
        ((2, 1, 2, 1, 2, 3, 1, 4), {"dim": (-1, 5, 6), "keepdim": True}),
    ],
)
def test_it_matches_its_golden_and_a_dry_run_is_whole(soc, dtype, shape, attrs):
    x, mean = np.random.default_rng(0).uniform(-2, 2, (2, *shape)).astype(dtype)
    run = op.run(x, mean, soc=soc, **attrs)
    assert not run.findings and run.accuracy["out"].ok
    dry = op.run(npusim.Spec(shape, dtype), mean, soc=soc, **attrs)
    assert not dry.findings and dry.complete and dry.outputs["out"].shape == run.outputs["out"].shape


def test_strided_inputs_give_the_same_bits():
    x = np.random.default_rng(1).normal(size=(40, 6, 5)).astype(np.float16).transpose(2, 1, 0)[::-1, ::2]
    mean = np.broadcast_to(np.arange(5, dtype=np.float16)[:, None, None], x.shape)
    assert op(x, mean, dim=(1, 2)).tobytes() == op(x.copy(), mean.copy(), dim=(1, 2)).tobytes()


def test_the_scalar_epilogue():
    x = np.array([[3, 4], [0, 0], [np.nan, 1]], np.float32)
    np.testing.assert_array_equal(about_zero(x, correction=1), [5, 0, np.nan])
    np.testing.assert_array_equal(about_zero(x, correction=2), [0, 0, 0])
    np.testing.assert_array_equal(about_zero(x, correction=1, invert=True), np.float32([0.2, 0, 0]))
    np.testing.assert_array_equal(about_zero(x, correction=5, invert=True, eps=0.25), [2, 2, 2])


def test_a_16_bit_result_rounds_a_tie_away_from_zero():
    assert op(np.float16([2048]), np.float16([-1])) == 2050


def test_tiles_are_summed_in_float32():
    x = np.zeros((1, 96), np.float32)
    x[0, ::32] = 4096, 1, 1  # 2^24 + 1 + 1 stays 2^24
    assert about_zero(x, correction=95, overrides={"ubLength": 32}) == 4096


@pytest.mark.parametrize(
    ("shape", "attrs", "message"),
    [
        ((4, 0), {}, "no element to reduce"),
        ((4, 5), {"dim": 0}, "must be the last axes"),
        ((4, 5), {"dim": 2}, "no axis"),
        ((4, 5), {"dim": (1, -1)}, "twice"),
        ((1,) * 9, {}, "rank 9"),
        ((4, 5), {"correction": 0.5}, "64-bit integer"),
        ((4, 5), {"eps": None}, "eps is a number"),
    ],
)
def test_refusals(shape, attrs, message):
    with pytest.raises(npusim.InputError, match=message):
        about_zero(np.zeros(shape, np.float32), **attrs)
