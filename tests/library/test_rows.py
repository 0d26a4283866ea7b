"""Softmax, the norms and the reductions on awkward shapes, against PyTorch; and the order of their sums."""

import numpy as np
import pytest
from library.harness import kinds

import npusim
from npusim import ascendc as ac
from tools.docs.launching import on_chip, scratch

torch = pytest.importorskip("torch")

F16, F32 = np.dtype(np.float16), np.dtype(np.float32)
AR, RA = ac.Pattern.Reduce.AR, ac.Pattern.Reduce.RA
#: One element, short rows, either side of a repeat, and rows of more repeats than one tree takes.
SHAPES = [(1, 1), (3, 7), (9, 16), (17, 63), (8, 64), (5, 65), (24, 128), (3, 1000), (2, 4200)]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)
each_type = pytest.mark.parametrize("dtype", [F32, F16], ids=str)


def matrix(shape, dtype=F32, seed=0, padding=np.nan):
    """(the rows, and the same padded to whole blocks). The padding spoils any result that it gets into."""
    x = np.random.default_rng(seed).uniform(-3, 3, shape).astype(dtype)
    return x, np.pad(x, ((0, 0), (0, -shape[1] % (32 // dtype.itemsize))), constant_values=padding)


def wide(x):
    return torch.from_numpy(x.astype(np.float64))


def close(actual, expected, roundings=8):
    expected = np.asarray(expected)
    atol = roundings * np.finfo(actual.dtype).epsneg * max(np.abs(expected).max(), 1e-30)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol)


def clean(*arguments):
    run = on_chip(*arguments)
    assert not run.findings, run.findings[0]


@each_type
@each_shape
@pytest.mark.parametrize("query", [ac.GetSoftMaxMinTmpSize, ac.GetSoftMaxMaxTmpSize])
def test_softmax(shape, dtype, query, soc):
    x, rows = matrix(shape, dtype, padding=100)
    y, total, peak = np.zeros_like(rows), *np.zeros((2, shape[0], 32 // dtype.itemsize), dtype)
    room = query(rows.shape, dtype.itemsize, soc=soc)
    tiling = ac.SoftMaxTilingFunc(rows.shape, dtype.itemsize, room)
    clean(
        lambda *t: ac.SoftMax(*t, scratch(room), tiling, (*rows.shape, *shape)), soc, [y, total, peak], rows
    )
    close(y[:, : shape[1]], torch.softmax(wide(x), -1))
    assert (peak == x.max(axis=1, keepdims=True)).all()
    close(total[:, 0], torch.exp(wide(x) - wide(peak[:, :1])).sum(-1))


@each_type
@each_shape
def test_an_online_softmax_of_two_stretches(shape, dtype, soc):
    (a, first), (b, second) = (matrix(shape, dtype, seed, 100) for seed in (0, 1))
    size, info = dtype.itemsize, (*first.shape, *shape)
    y, factor = np.zeros((2, *first.shape), dtype), np.zeros((shape[0], 32 // size), dtype)
    total = np.zeros((shape[0], 8), F32)

    def body(y0, y1, total, peak, factor, *stretches):
        for update, dst, src in zip((False, True), (y0, y1), stretches, strict=True):
            room = ac.GetSoftMaxFlashV2MinTmpSize(first.shape, size, 4, update)
            tiling = ac.SoftMaxFlashV2TilingFunc(first.shape, size, 4, room, update)
            ac.SoftmaxFlashV2(
                dst, total, peak, src, factor, total, peak, scratch(room), tiling, info, isUpdate=update
            )

    clean(body, soc, [*y, total, total.copy(), factor], first, second)
    powers = y[:, :, : shape[1]].astype(np.float64)
    result = np.hstack([powers[0] * factor[:, :1], powers[1]]) / total[:, :1]
    close(result.astype(dtype), torch.softmax(wide(np.hstack([a, b])), -1))


@each_type
@pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
def test_rms_norm_and_layer_norm(shape, dtype, soc):
    (x, rows), (gamma, beta), (m, n) = (
        matrix(shape, dtype, padding=0),
        matrix((2, shape[1]), dtype, 1, 0)[1],
        shape,
    )
    size, h, (y, z) = dtype.itemsize, rows.shape[1], np.zeros((2, *rows.shape), dtype)
    mean, rstd = np.zeros((2, m), F32)

    def rms(*tensors):
        room = ac.GetRmsNormMaxMinTmpSize((1, m, h), size)[1]
        ac.RmsNorm(*tensors, scratch(room), 1e-3, ac.GetRmsNormTilingInfo((1, m, h), (1, m, n), room, size))

    def layer(*tensors):
        room = ac.GetLayerNormMaxMinTmpSize(shape, size, False, True, False)[1]
        tiling = ac.GetLayerNormNDTilingInfo(shape, room, size, False, True)
        ac.LayerNorm(*tensors, 1e-3, scratch(room), (m, n, h), tiling)

    clean(rms, soc, [y], rows, gamma)
    run = on_chip(layer, soc, [z, mean, rstd], rows, gamma, beta, on_fault="report")
    assert kinds(run) == ["uninitialized"] * (soc == "ascend910b" and n < h)  # the padding of z
    functional = torch.nn.functional
    close(y[:, :n], functional.rms_norm(wide(x), (n,), wide(gamma[:n]), 1e-3))
    close(z[:, :n], functional.layer_norm(wide(x), (n,), wide(gamma[:n]), wide(beta[:n]), 1e-3))
    close(rstd, torch.rsqrt(wide(x).var(-1, correction=0) + 1e-3))


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize("pattern", [AR, RA], ids=str)
@pytest.mark.parametrize(
    ("name", "reference"), [("Sum", torch.sum), ("Max", torch.amax), ("Mean", torch.mean)]
)
@each_shape
def test_a_reduction_by_pattern(shape, name, reference, pattern, reuse, soc):
    """One chip finds the rows padded, and the other packed."""
    x, padded = (np.abs(each) for each in matrix(shape))
    expected = reference(wide(x), int(pattern is AR))
    out, pads = np.zeros(len(expected) + 8, F32), soc == "ascend910b"
    clean(
        lambda *t: getattr(ac, f"Reduce{name}")(pattern, *t, shape, pads, isReuseSource=reuse),
        *(soc, [out], padded if pads else x),
    )
    close(out[: len(expected)], expected)


@each_type
@each_shape
def test_sum_mean_and_cumsum(shape, dtype, soc):
    x, rows = (np.abs(each) for each in matrix(shape, dtype))
    (total, mean), sums = np.zeros((2, shape[0]), dtype), np.zeros_like(rows)

    def body(total, mean, sums, src):
        ac.Sum(total, src, (*rows.shape, shape[1]))
        ac.Mean(mean, src, (*rows.shape, shape[1]), accType=np.float32)

    clean(body, soc, [total, mean, sums], rows)
    close(total, wide(x).sum(-1))
    close(mean, wide(x).mean(-1), 2)
    down = ac.CumSumConfig(False, False, True)
    clean(lambda *t: ac.CumSum(*t, rows.shape, config=down), soc, [sums, rows[0].copy()], rows)
    close(sums[:, : shape[1]], wide(x).cumsum(0))


def test_sum_is_a_tree_and_cumsum_is_not(soc):
    """In order, each 1 is half an ULP of 2^24 and is lost. In a tree only the first is."""
    x = np.ones((1, 64), F32)
    x[0, 0] = 2**24
    total, sums = np.zeros(1, F32), np.zeros_like(x)
    clean(lambda *t: ac.Sum(*t, (1, 64, 64)), soc, [total], x)
    clean(lambda *t: ac.CumSum(*t, (1, 64)), soc, [sums, sums.copy()], x)
    assert (total[0], sums[0, -1]) == (2**24 + 62, 2**24)


def test_mean_adds_float16_in_the_type_that_it_is_told(soc):
    x, (narrow, widened) = np.full((1, 128), 1024, F16), np.zeros((2, 1), F16)
    clean(lambda *t: ac.Mean(*t, (1, 128, 128), accType=np.float32), soc, [widened], x)
    clean(lambda *t: ac.Mean(*t, (1, 128, 128)), soc, [narrow], x)
    assert widened[0] == 1024 and narrow[0] in (np.inf, F16.type(65504 / 128))


def test_log_softmax_is_in_base_10(soc):
    x, rest = np.zeros((1, 1000), F32), np.zeros((2, 8), F32)
    tiling = ac.LogSoftMaxTilingFunc(x.shape, 4, 8192)
    clean(lambda *t: ac.LogSoftMax(*t, scratch(8192), tiling, x.shape * 2), soc, [y := x.copy(), *rest], x)
    close(y, np.full_like(y, -3))


@each_type
@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize(("rows", "inner", "k"), [(1, 32, 1), (3, 96, 16), (2, 1024, 100), (1, 4096, 4096)])
def test_top_k_keeps_the_first_of_equals(rows, inner, k, largest, dtype, soc):
    x = np.round(matrix((rows, inner), dtype)[0] * 10) + 0
    values = np.zeros((rows, npusim.ceil_align(k, 32 // dtype.itemsize)), dtype)
    indices, mode = np.zeros((rows, npusim.ceil_align(k, 8)), np.int32), ac.TopKMode.TOPK_NORMAL

    def body(*tensors):
        room = ac.GetTopKMaxMinTmpSize(soc, inner, rows, False, False, mode, largest, dtype.itemsize)[1]
        tiling = ac.TopKTilingFunc(soc, inner, rows, k, dtype.itemsize, False, mode, largest)
        ac.TopK(*tensors, None, None, scratch(room), k, tiling, (rows, inner, inner), largest)

    clean(body, soc, [values, indices], x)
    expected = torch.sort(wide(x), descending=largest, stable=True)
    assert values[:, :k].tolist() == expected.values[:, :k].tolist()
    assert indices[:, :k].tolist() == expected.indices[:, :k].tolist()


def test_a_pattern_may_follow_a_type_or_be_a_keyword(soc):
    x, outs = np.arange(16, dtype=F32), np.zeros((3, 8), F32)

    def body(a, b, c, src):
        ac.ReduceSum(np.float32, AR, a, src, scratch(256), [2, 8], True)
        ac.ReduceMax(b, src, scratch(256), (2, 8), True, pattern=RA)
        ac.ReduceMin(AR, c, src, srcShape=(2, 8), srcInnerPad=True)

    clean(body, soc, list(outs), x)
    assert outs[:, :2].tolist() == [[28, 92], [8, 9], [0, 8]]


def test_each_chip_says_how_it_finds_rows_that_end_inside_a_block(soc):
    def found(pad):
        body = lambda *t: ac.ReduceMax(AR, *t, (2, 5), pad)  # noqa: E731
        return kinds(on_chip(body, soc, [np.zeros(8, F32)], np.ones(16, F32)))

    assert (found(soc == "ascend910b"), found(soc != "ascend910b")) == ([], ["portability"])


def test_the_950_stores_short_rows_in_eights(soc):
    """Found by running the vendor's own source on our basic instructions."""
    out = np.ones(8, F32)
    clean(lambda *t: ac.ReduceMax(AR, *t, (5, 8), True), soc, [out], np.zeros(40, F32))
    assert out.tolist() == [0] * 5 + [1 if soc == "ascend910b" else -np.inf] * 3
