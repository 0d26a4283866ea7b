"""batch_norm_stats and std_mean: their paths, their formulas to the bit, and their degenerate cases."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import npusim
from npusim.kernels.batch_norm_stats import batch_norm_stats
from npusim.kernels.std_mean import std_mean

F32, BF16 = np.float32, ml_dtypes.bfloat16


def uniform(shape, dtype=F32):
    return np.random.default_rng(0).uniform(-2, 2, shape).astype(dtype)


@pytest.mark.parametrize(
    ("op", "chip", "attrs", "names"),
    [
        (batch_norm_stats, "ascend910b", {}, "cast Transpose reduce_mean BroadcastTo reduce_std_with_mean"),
        (batch_norm_stats, "ascend950", {}, "cast Transpose reduce_var add pow"),
        (std_mean, "ascend910b", {"dim": -1}, "reduce_mean BroadcastTo reduce_std_with_mean"),
        (std_mean, "ascend910b", {"dim": 0, "correction": 2}, "Transpose reduce_mean Fill"),
        (std_mean, "ascend950", {"dim": 0, "correction": 2}, "Transpose reduce_std_v2"),
    ],
)
def test_each_chip_has_its_own_path(op, chip, attrs, names):
    run = op.run(npusim.Spec((2, 3, 4), np.float16), soc=chip, **attrs)
    assert [step.name for step in run.sequence] == names.split()
    assert run.complete and not run.findings and all(step.tiling.block_dim for step in run.steps)


@pytest.mark.parametrize("op", [batch_norm_stats, std_mean], ids=lambda op: op.name)
def test_every_listed_case_passes_in_every_dtype(op, soc):
    for row in op.rows(npusim.load_soc(soc)):
        for case in op.cases:
            ((name, shape),) = case.shapes.items()
            run = op.run(uniform(shape, row[name]), soc=soc, **case.attrs)
            assert not run.findings and len(run.accuracy) == 2, (row, case, run.findings)


@pytest.mark.parametrize("shape", [(2, 150, 3), (2, 2, 20000)])
def test_a_small_chip_takes_several_batches_and_tiles(soc, shape):
    chip = npusim.load_soc(soc).replace(vector_cores=2, ub_size=16384)
    assert not batch_norm_stats.run(uniform(shape, np.float16), soc=chip).findings


def folded_sum(terms):
    """For at most 8192 terms: fold onto the lower power of two, then add neighbours level by level."""
    size = 1 << (len(terms) - 1).bit_length()
    terms = np.concatenate([terms, np.zeros(size - len(terms), F32)])
    if size > 64:
        terms = terms[: size // 2] + terms[size // 2 :]
    while len(terms) > 1:
        terms = terms[::2] + terms[1::2]
    return terms[0]


@pytest.mark.parametrize("n", [2, 3, 64, 65, 128, 129, 1000, 8192])
def test_two_pass_bits(n):
    x = uniform(n) + F32(3)
    power = F32(1 << (n - 1).bit_length())
    mean = folded_sum(x * (1 / power)) * (power / F32(n))
    variance = folded_sum((x - mean) * F32(1 / (n - 1)) * (x - mean))
    assert std_mean(x, soc="ascend950") == (np.sqrt(variance), mean)


def welford(tiles):
    m, m2 = tiles[0], np.zeros_like(tiles[0])
    for count, new in enumerate(tiles[1:], 2):
        c = F32(1) / F32(count)
        d, m = new - m, m + (new * c - m * c)
        m2 = m2 + d * (new - m)
    return m, m2


def test_welford_bits():
    x = uniform((3, 64)) + F32(3)
    m, m2 = welford(x)
    mean = folded_sum(m * (F32(3) * F32(1 / 192)))
    variance = folded_sum((m2 + (m - mean) * (m - mean) * F32(3)) * F32(1 / 191))
    assert std_mean(x, soc="ascend950", overrides={"ubLength": 64}) == (np.sqrt(variance), mean)


def test_welford_starts_again_after_8_tiles_and_before_a_short_one():
    x, groups = uniform(11 * 64 + 20) + F32(3), []
    for tiles in (x[:512].reshape(8, 64), x[512:704].reshape(3, 64), x[None, 704:]):
        m, m2 = welford(tiles)
        mean = folded_sum(m * (F32(len(tiles)) / F32(tiles.size)))
        groups.append((mean, folded_sum(m2 + (m - mean) * (m - mean) * F32(len(tiles))), tiles.size))
    m, m2, counts = np.array(groups, F32).T
    mean = folded_sum(m * (counts * F32(1 / x.size)))
    variance = folded_sum((m2 + (m - mean) * (m - mean) * counts) * F32(1 / (x.size - 1)))
    assert std_mean(x, soc="ascend950", overrides={"ubLength": 64}) == (np.sqrt(variance), mean)


@pytest.mark.parametrize("tiles", [9, 64, 65, 130])
def test_groups_of_groups(tiles):
    x = uniform(64 * tiles - 1) + np.linspace(0, 10, 64 * tiles - 1, dtype=F32)
    assert not std_mean.run(x, soc="ascend950", overrides={"ubLength": 64}, auto_sync=False).findings


def test_invstd_on_ascend950_divides_1_by_the_root():
    a = np.arange(1, 257, dtype=F32) / 128  # the rows -a, a have a variance of exactly a * a
    _, invstd = batch_norm_stats(np.stack([-a, a]), eps=1e-5, soc="ascend950")
    assert np.array_equal(invstd, 1 / np.sqrt(a * a + F32(1e-5)))


def test_welford_starts_where_a_row_outgrows_a_tile():
    tile = std_mean.tile(npusim.Spec(10**6, F32), soc="ascend950")[0].data.ubLength
    for length, key in ((tile, 0), (tile + 1, 1), (2 * tile, 1), (3 * tile - 1, 1)):
        x = uniform(length) + np.linspace(1000, 1010, length, dtype=F32)
        run = std_mean.run(x, soc="ascend950")
        assert (run.steps[0].tiling.key, run.findings) == (key, [])


def test_the_mean_multiplies_by_the_reciprocal():
    x = F32([5, 0, 0])
    assert std_mean(x)[1] == F32(5) * F32(1 / 3) != F32(5) / F32(3)


def test_ascend910b_measures_16_bit_deviations_from_a_rounded_mean():
    x = np.float16([1024, 1025])  # the mean, 1024.5, rounds to 1024
    assert std_mean(x, correction=0, soc="ascend910b") == (np.float16(0.5**0.5), 1024)
    assert std_mean(x, correction=0, soc="ascend950") == (0.5, 1024)


def test_ascend950_scales_before_it_sums():
    x = np.full(4, 3e38, F32)
    assert std_mean(x, soc="ascend950") == (0, x[0])
    assert std_mean(x, soc="ascend910b")[1] == np.inf


@pytest.mark.parametrize("dtype", [F32, np.float16, BF16])
@pytest.mark.parametrize(
    ("x", "attrs", "mean", "on_910b", "on_950"),
    [
        (np.zeros((0, 2)), {"dim": 0}, [np.nan] * 2, [np.nan] * 2, [np.nan] * 2),
        (np.zeros((0, 2)), {"dim": 1}, [], [], []),
        (np.zeros((0, 2)), {}, np.nan, np.nan, np.nan),
        (3, {}, 3, np.nan, np.nan),
        (3, {"dim": -1, "correction": 0, "keepdim": True}, 3, 0, 0),
        ([[3], [4]], {"dim": 1, "correction": 7}, [3, 4], [np.nan] * 2, [np.nan] * 2),
        ([[3], [4]], {"dim": 1, "correction": 0}, [3, 4], [0, 0], [0, 0]),
        ([[1, 3], [2, 2]], {"dim": 1, "correction": 2}, [2, 2], [np.inf] * 2, [np.inf, np.nan]),
        ([1, 2, 3], {"correction": 9}, 2, np.inf, np.nan),
        ([0, 4], {"correction": -6}, 2, 1, 1),
    ],
)
def test_degenerate_std_mean(dtype, x, attrs, mean, on_910b, on_950):
    for chip, std in (("ascend910b", on_910b), ("ascend950", on_950)):
        for result, expected in zip(
            std_mean(np.array(x, dtype), soc=chip, **attrs), (std, mean), strict=True
        ):
            assert result.dtype == dtype
            assert_array_equal(result.astype(F32), np.array(expected, F32), strict=True)


def test_degenerate_batch_norm_stats(soc):
    for shape in ((0, 3), (2, 3, 0)):
        run = batch_norm_stats.run(np.zeros(shape, np.float16), soc=soc)
        assert run.ok and not run.steps
        assert_array_equal(list(run.outputs.values()), F32([[0] * 3, [np.nan] * 3]), strict=True)
    mean, invstd = batch_norm_stats(F32([[1, 2]]), eps=0.25, soc=soc)
    assert_array_equal(mean, [1, 2])
    np.testing.assert_allclose(invstd, 2, rtol=2**-22)


def test_the_chips_differ_where_invstd_has_no_finite_value():
    x = F32([[1, np.nan], [1, 2]])
    assert_array_equal(batch_norm_stats(x, eps=0, soc="ascend910b")[1], [0, 0])
    assert_array_equal(batch_norm_stats(x, eps=0, soc="ascend950")[1], [np.inf, np.nan])


def test_a_strided_input_gives_the_same_bits(soc):
    x = uniform((9, 4, 10), np.float16).transpose(2, 1, 0)[::2, ::-1]
    assert_array_equal(batch_norm_stats(x, soc=soc), batch_norm_stats(x.copy(), soc=soc))
    assert_array_equal(std_mean(x, dim=1, soc=soc), std_mean(x.copy(), dim=1, soc=soc))


def test_neither_the_transpose_nor_the_broadcast_is_copied(soc):
    x = np.ones((16, 4, 256, 128), F32)
    batch_norm_stats(x[:1, :, :1], soc=soc)
    tracemalloc.start()
    try:
        batch_norm_stats(x, soc=soc)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("op", "shape", "dtype", "attrs", "message"),
    [
        (batch_norm_stats, (4,), F32, {}, "at least 2"),
        (batch_norm_stats, (1,) * 9, F32, {}, "rank 9"),
        (batch_norm_stats, (4, 0), F32, {}, "no channel"),
        (batch_norm_stats, (4, 2), BF16, {}, "does not take dtype bfloat16"),
        (batch_norm_stats, (4, 2), F32, {"eps": [1]}, "eps is a number"),
        (std_mean, (4, 2), F32, {"dim": -3}, "no axis"),
        (std_mean, (4, 2), F32, {"dim": "last"}, "'last' is no axis"),
        (std_mean, (4, 2), F32, {"dim": (0, -2)}, "twice"),
        (std_mean, (4, 2), F32, {"correction": 1.5}, "64-bit integer"),
    ],
)
def test_refusals(op, shape, dtype, attrs, message):
    with pytest.raises(npusim.InputError, match=message):
        op(np.zeros(shape, dtype), **attrs)


@pytest.mark.parametrize("dtype", [F32, np.float16])
@pytest.mark.parametrize("shape", [(3, 130), (30000, 2)])
def test_only_the_vendors_kernel_needs_auto_sync(soc, dtype, shape):
    """One core, so that it has several batches of rows, or several tiles in a row."""
    options = {"soc": npusim.load_soc(soc).replace(vector_cores=1), "auto_sync": False, "on_fault": "report"}
    x = npusim.Spec(shape, dtype)
    for run in (batch_norm_stats.run(x, **options), std_mean.run(x, dim=0, **options)):
        for step in run.steps:
            kinds = {finding.kind for finding in step.findings}
            assert kinds == ({"race"} if step.name == "reduce_std_with_mean" else set()), step.name
