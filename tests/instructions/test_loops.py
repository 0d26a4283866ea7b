"""The copies of ascend950 in several dimensions, and in loop mode. NumPy's own indexing gives the expected values."""

import numpy as np
import pytest
from instructions.ub_harness import A2, A5, F32, ramp

import npusim
from npusim import ascendc as ac

LOAD, STORE = ac.DataCopyMVType.OUT_TO_UB, ac.DataCopyMVType.UB_TO_OUT


def run(body, x, y, soc=A5):
    """`body(ub, x, y)` gets UB of y's size. Returns the kinds of findings, which a dry run must share."""

    def kernel(x, y):
        body(ac.LocalMemAllocator().Alloc(y.dtype, max(x.GetSize(), y.GetSize())), x, y)

    found = [
        [finding.kind for finding in npusim.launch(kernel, *arrays, soc=soc, on_fault="report").findings]
        for arrays in ((x, y), [npusim.Spec(each.shape, each.dtype) for each in (x, y)])
    ]
    assert found[0] == found[1]
    return found[0]


def store_all(y, ub):
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopyPad(y, ub, ac.DataCopyExtParams(1, y.GetSize() * y.dtype.itemsize, 0, 0, 0))


def loaded(x, shape, info, value=0, **config):
    def body(ub, x, y):
        ac.NdDmaDci()
        ac.DataCopy(ub, x, ac.NdDmaParams(ac.NdDmaLoopInfo(*info), value), config=ac.NdDmaConfig(**config))
        store_all(y, ub)

    y = np.zeros(shape, x.dtype)
    assert run(body, x, y) == []
    return y


#: The manual's examples: the shape in GM, the loops, whether padding is the nearest value, and what they mean.
EXAMPLES = [
    ((2, 8), ((1, 8), (1, 16), (8, 2), (3, 1), (5, 1)), False, lambda x: np.pad(x, ((1, 1), (3, 5)))),
    (
        (16, 32),
        ((1, 32), (1, 64), (32, 16), (15, 13), (17, 3)),
        False,
        lambda x: np.pad(x, ((13, 3), (15, 17))),
    ),
    (
        (28, 15),
        ((1, 15), (1, 32), (15, 28), (11, 3), (6, 1)),
        True,
        lambda x: np.pad(x, ((3, 1), (11, 6)), "edge"),
    ),
    ((16, 64), ((1, 64), (16, 1), (64, 16)), False, lambda x: x.T),
    ((1, 16), ((1, 0), (1, 16), (16, 3)), False, lambda x: x.repeat(3, 0)),
    ((32, 64), ((1, 64), (1, 16), (16, 16)), False, lambda x: x[:16, :16]),
]


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.float16])
@pytest.mark.parametrize(("shape", "info", "nearest", "meaning"), EXAMPLES)
def test_the_manuals_examples(shape, info, nearest, meaning, dtype):
    x = ramp(np.prod(shape), dtype, 1).reshape(shape)
    np.testing.assert_array_equal(loaded(x, meaning(x).shape, info, isNearestValueMode=nearest), meaning(x))


@pytest.mark.parametrize("seed", range(8))
def test_five_dimensions_in_any_order(seed):
    rng = np.random.default_rng(seed)
    x = ramp(4 * 3 * 2 * 5 * 3, np.int64 if seed % 2 else np.int16).reshape(4, 3, 2, 5, 3)
    view, pads = x[:, ::2, :, :4].transpose(rng.permutation(5)), rng.integers(0, 2, (5, 2))
    expected = np.pad(view, pads, constant_values=0 if seed % 2 else -3).copy("C")
    strides = [np.array(each.strides[::-1]) // x.itemsize for each in (view, expected)]
    info = (5, *strides, view.shape[::-1], *pads[::-1].T)
    np.testing.assert_array_equal(loaded(x, expected.shape, info, 0 if seed % 2 else -3), expected)


def test_the_configs_padding_replaces_that_of_every_dimension():
    x = ramp(4).reshape(2, 2)
    got = loaded(x, (3, 3), ((1, 2), (1, 3), (2, 2), (9, 9)), 7, loopLpSize=1)
    np.testing.assert_array_equal(got, np.pad(x, ((1, 0), (1, 0)), constant_values=7))


@pytest.mark.parametrize(
    ("info", "found"),
    [
        (((1, 8), (1, 8), (8, 8)), []),
        (((1, 1024), (1, 8), (8, 8)), ["out-of-bounds"]),
        (((1, 8), (1, 16), (8, 8)), ["out-of-bounds"]),
        (((1, 8), (1, 7), (8, 8)), ["overlap"]),
        (((1, 8), (1, 8), (8, 0)), ["portability"]),
        (((1,), (1,), (8,), (256,)), ["out-of-range"]),
        (((1,) * 6,) * 3, ["out-of-range"]),
        (((0, 0), (0, 0), (2**19, 2**19)), ["out-of-bounds"]),
    ],
)
def test_faults_in_several_dimensions(info, found):
    assert run(lambda ub, x, y: ac.DataCopy(ub, x, (info, 0)), ramp(64), ramp(64)) == found


def test_the_gaps_of_a_strided_load_stay_undefined():
    def body(ub, x, y):
        ac.DataCopy(ub, x, (((1,), (2,), (4,)), 0))
        store_all(y, ub)

    assert run(body, ramp(8), ramp(8)) == ["uninitialized"]


def test_the_910b_has_neither():
    assert run(lambda ub, x, y: ac.DataCopy(ub, x, (((1,), (1,), (8,)), 0)), ramp(8), ramp(8), A2) == [
        "unsupported"
    ]
    assert run(lambda *_: ac.SetLoopModePara((1, 1), LOAD), ramp(8), ramp(8), A2) == ["unsupported"]


def looped_load(loops, bursts, mode=ac.PaddingMode.Normal, reset=True):
    def body(ub, x, y):
        ac.Duplicate(ub, 0, y.GetSize())
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.SetLoopModePara(loops, LOAD)
        ac.DataCopyPad(ub, x, ac.DataCopyExtParams(*bursts), (True, 0, 0, -1), mode=mode)
        if reset:
            ac.ResetLoopModePara(LOAD)
        store_all(y, ub)

    return body


def test_the_manuals_compact_loops():
    x, y = ramp(384, np.int8), np.ones(576, np.int8)
    assert run(looped_load((2, 2, 96, 128, 192, 288), (2, 48), ac.PaddingMode.Compact), x, y) == []
    np.testing.assert_array_equal(
        y.reshape(2, 288)[:, :256], np.pad(x.reshape(4, 96), ((0, 0), (0, 32))).reshape(2, -1)
    )


def test_the_manuals_five_dimensions_in_loop_mode():
    x, y = ramp(2 * 3 * 128 * 126, np.int8).reshape(2, 3, 128, 126), np.ones((2, 2, 64, 128), np.int8)
    loops = (2, 2, 128 * 126, 64 * 128, 3 * 128 * 126, 2 * 64 * 128)
    assert run(looped_load(loops, (64, 126)), x, y) == []
    np.testing.assert_array_equal(y, np.pad(x[:, :2, :64], [(0, 0)] * 3 + [(0, 2)], constant_values=-1))


@pytest.mark.parametrize(
    ("loops", "reset", "found"),
    [
        ((2, 1, 32, 32, 0, 0), True, []),
        ((2, 1, 32, 32, 0, 0), False, ["leftover"]),
        ((2, 1, 32, 0, 0, 0), True, ["overlap"]),
        ((2, 1, 32, 48, 0, 0), True, ["misaligned"]),
        ((2, 0, 32, 32, 0, 0), True, ["portability"]),
        ((2, 1, 2048, 32, 0, 0), True, ["out-of-bounds", "uninitialized"]),
        ((2**20, 2**20, 0, 32, 0, 32), True, ["out-of-bounds"]),
        ((2**21, 1, 32, 32, 0, 0), True, ["out-of-range"]),
    ],
)
def test_faults_of_loop_mode(loops, reset, found):
    assert run(looped_load(loops, (1, 32), reset=reset), ramp(24), ramp(24)) == found


@pytest.mark.parametrize("atomic", [False, True])
def test_a_store_in_loop_mode_leaves_loads_alone(atomic):
    def body(ub, x, y):
        ac.SetLoopModePara(ac.LoopModeParams(3, 2, 32, 64, 96, 32), STORE)
        ac.DataCopy(ub, x, 48)
        ac.PipeBarrier(ac.PIPE_ALL)
        if atomic:
            ac.SetAtomicAdd(F32)
        ac.DataCopy(y, ub, 8)
        ac.InitSocState()

    x, y = ramp(48), np.ones(48, F32)
    assert run(body, x, y) == []
    np.testing.assert_array_equal(y, x.reshape(2, 3, 8).transpose(1, 0, 2).ravel() + atomic)


@pytest.mark.parametrize(("step", "found"), [(32, []), (28, ["core-race"])])
def test_cores_whose_loops_interleave(step, found):
    def kernel(y):
        ub = ac.LocalMemAllocator().Alloc(F32, 8)
        ac.Duplicate(ub, ac.GetBlockIdx(), 8)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.SetLoopModePara((4, 1, 0, 64, 0, 0), STORE)
        ac.DataCopy(y[ac.GetBlockIdx() * step // 4], ub, 8)
        ac.ResetLoopModePara(STORE)

    outcome = npusim.launch(kernel, np.zeros(64, F32), block_dim=2, soc=A5, on_fault="report")
    assert [finding.kind for finding in outcome.findings] == found
