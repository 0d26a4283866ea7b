"""ArithProgression, InitGlobalMemory and BroadCast."""

import numpy as np
import pytest
from library.harness import assert_same_bits, buffer, findings, kinds, leave_free, recorded, simulate

import npusim
from npusim import ascendc as ac


@pytest.mark.parametrize("count", [1, 8, 9, 64, 65, 128, 300])
@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float16, np.float32])
def test_a_progression_of_whole_numbers(dtype, count, soc):
    def body(pipe, dst):
        ac.ArithProgression(dst, -5, 3, count)

    like = np.empty(count, dtype)
    assert simulate(body, soc, like)[0].tolist() == list(range(-5, 3 * count - 5, 3))
    assert findings(body, soc, like) == findings(body, soc, like, auto_sync=False) == []


def test_a_float_progression_adds_its_step_again_and_again(soc):
    step, seed = np.float32(0.1), 8 if soc == "ascend910b" else 64
    expected = [np.float32(i) * step + np.float32(1) for i in range(seed)]
    for i in range(seed, 1000):
        back = 8 if i < 64 else 64
        expected.append(expected[i - back] + step * np.float32(back))
    out, _ = simulate(lambda pipe, dst: ac.Arange(dst, 1, 0.1, 1000), soc, np.empty(1000, np.float32))
    assert_same_bits(out, expected)
    assert (out != (1 + np.arange(1000) * np.float64(step)).astype(np.float32)).any()


@pytest.mark.parametrize(("chip", "written"), [("ascend910b", 16), ("ascend950", 10)])
def test_ascend910b_fills_the_last_block(chip, written):
    def body(pipe, dst):
        ac.Duplicate(dst, 0, 24)
        ac.Arange(dst, 1, 1, 10)

    assert np.count_nonzero(simulate(body, chip, np.empty(24, np.int32))[0]) == written


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda dst: ac.Arange(dst, 0, 1, 17), "out-of-bounds"),
        (lambda dst: ac.Arange(dst, 0, 1, -1), "out-of-range"),
        (lambda dst: ac.Arange(dst, 0, -1, 16), "portability"),
        (lambda dst: ac.Arange(dst.ReinterpretCast(np.uint32), 0, 1, 16), "unsupported"),
        (lambda dst: ac.Arange(dst, dst.GetValue(0), 1, 16), "uninitialized"),
    ],
)
def test_a_wrong_progression(call, expected, soc):
    assert findings(lambda pipe, dst: call(dst), soc, np.empty(16, np.int32)) == [expected]


def test_blame_gets_the_progression_without_drift(soc):
    like = np.empty(100, np.float16)
    instruction, scalars = recorded("Arange", lambda pipe, dst: ac.Arange(dst, 2048, 0.5, 100), soc, like)
    shadow = np.empty(100)
    instruction.exact(*scalars, shadow)
    assert shadow.tolist() == [2048 + i / 2 for i in range(100)]


def fill(soc, out, size, free):
    def kernel(gm):
        leave_free(ac.TPipe(), soc, free)
        ac.InitGlobalMemory(gm, size, 7)

    return npusim.launch(kernel, out, soc=soc, on_fault="report", auto_sync=False)


@pytest.mark.parametrize("free", [32, 1024, 100_000 // 32 * 32])
@pytest.mark.parametrize("dtype", [np.float16, np.int32])
def test_fill_writes_exactly_its_elements_through_any_free_ub(dtype, free, soc):
    out = np.zeros(1003, dtype)
    assert not fill(soc, out, 1001, free).findings
    assert out.tolist() == [7] * 1001 + [0] * 2
    assert not fill(soc, npusim.Spec(out.shape, dtype), 1001, free).findings


def test_a_wrong_fill(soc):
    assert kinds(fill(soc, np.zeros(64, np.float32), 64, 0)) == ["ub-overflow"]
    assert kinds(fill(soc, np.zeros(64, np.float32), 128, 1024)) == ["out-of-bounds"]
    assert kinds(fill(soc, np.zeros(64, np.int8), 64, 1024)) == ["unsupported"] * (soc == "ascend910b")


def broadcast(target, source, axis, size=None):
    def body(pipe, dst, src):
        scratch = [] if size is None else [buffer(pipe, np.uint8, size + 32)[32]]
        ac.BroadCast(dst.dtype, len(target), axis, dst, src, target, source, *scratch)

    return body


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
@pytest.mark.parametrize(
    ("target", "source", "axis"),
    [
        ((37,), (1,), 0),
        ((5, 32), (1, 32), 0),
        ((21, 32), (21, 1), 1),
        ((21, 7), (21, 1), 1),
        ((3, 5), (1, 1), 1),
        ((3, 5), (3, 5), 0),
    ],
)
def test_broadcast_repeats_with_any_advised_scratch(target, source, axis, dtype, soc):
    x = np.arange(1, np.prod(source) + 1).astype(dtype)
    expected = np.broadcast_to(x.reshape(source), target).ravel()
    for size in (None, *ac.GetBroadCastMaxMinTmpSize(soc, source, target, x.itemsize)):
        body = broadcast(target, source, axis, size)
        assert simulate(body, soc, expected, x)[0].tolist() == expected.tolist()
    assert findings(body, soc, expected, x, auto_sync=False) == []


@pytest.mark.parametrize(
    ("body", "on_910b", "on_950"),
    [
        (broadcast((8, 8), (8, 1), 1, 256), [], []),
        (broadcast((8, 8), (8, 1), 1, 224), ["ub-overflow"], []),
        (broadcast((8, 8), (8, 1), 0), ["out-of-range"], []),
        (broadcast((10, 7), (1, 7), 0), ["out-of-bounds"], ["out-of-bounds"]),
        (broadcast((16, 4), (1, 4), 0), ["misaligned"], []),
        (broadcast((8, 1), (8, 8), 1), ["out-of-range"], ["out-of-range"]),
        (broadcast((1, 8, 8), (1, 8, 1), 1), ["out-of-range"], ["out-of-range"]),
    ],
)
def test_the_limits_of_broadcast(body, on_910b, on_950):
    like, x = np.empty(64, np.float32), np.ones(8, np.float32)
    assert findings(body, "ascend910b", like, x)[:1] == on_910b
    assert findings(body, "ascend950", like, x)[:1] == on_950


@pytest.mark.parametrize(("rows", "expected"), [(3, []), (4, ["uninitialized"])])
def test_broadcast_carries_undefined_elements_to_their_rows(rows, expected, soc):
    def body(pipe, dst):
        column, result = buffer(pipe, np.float32, 8), buffer(pipe, np.float32, 64)
        ac.Duplicate(column, 1, 3)
        ac.Broadcast(2, 1, result, column, (8, 8), (8, 1))
        return result

    assert findings(body, soc, np.empty(8 * rows, np.float32)) == expected


def test_broadcast_in_place(soc):
    x = np.ones(64, np.float32)
    assert findings(
        lambda pipe, dst, src: broadcast((8, 8), (8, 1), 1)(pipe, src, src) or src, soc, x, x
    ) == ["overlap"]


def test_only_ascend950_broadcasts_in_any_rank():
    target, source = (2, 3, 4, 5), (2, 1, 4, 1)

    def body(pipe, dst, src):
        tiling = ac.BroadcastTiling()
        ac.GetBroadcastTilingInfo(np.int32, 4, target, source, False, tiling)
        ac.Broadcast(dst, src, target, source, tiling)

    x = np.arange(8, dtype=np.int32)
    expected = np.broadcast_to(x.reshape(source), target).ravel()
    assert simulate(body, "ascend950", expected, x)[0].tolist() == expected.tolist()
    assert findings(body, "ascend910b", expected, x) == ["unsupported"]
