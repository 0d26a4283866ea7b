"""Each entry of the tables reaches the right instruction, with its arguments in the right places."""

import math

import numpy as np
import pytest

from npusim import KernelFault, pyasc

with pyasc.install():
    import asc

N = 64
X = np.linspace(0.125, 0.875, N, dtype=np.float32)
Y = np.random.default_rng(0).permutation(X)


@asc.jit
def apply(x, y, z, step: asc.ConstExpr):
    """z = step(z, x, y, scratch), on one tile."""
    tiles = []
    for k in asc.static_range(3):
        tiles.append(asc.LocalTensorAuto((z, x, y)[k].dtype, 256))
        source = asc.GlobalTensor()
        source.set_global_buffer((z, x, y)[k])
        asc.data_copy(tiles[k], source, count=N)
    step(tiles[0], tiles[1], tiles[2], asc.LocalTensorAuto(asc.uint8, 8192))
    target = asc.GlobalTensor()
    target.set_global_buffer(z)
    asc.data_copy(target, tiles[0], count=N)


def computed(session, step, x=X, y=Y, dtype=None):
    z = np.ones(N, dtype or x.dtype)
    apply[1](x, y, z, step)
    assert not session.findings
    return z


def starting(*values):
    return np.concatenate([np.ravel(values), np.ones(N - np.size(values))])


BINARY = {
    "add": X + Y,
    "sub": X - Y,
    "mul": X * Y,
    "div": X / Y,
    "max": np.maximum(X, Y),
    "min": np.minimum(X, Y),
    "add_relu": X + Y,
    "sub_relu": np.maximum(X - Y, 0),
    "mul_add_dst": X * Y + 1,
    "fused_mul_add": X + Y,
    "fused_mul_add_relu": X + Y,
}
UNARY = {
    "abs": X,
    "exp": np.exp(X),
    "ln": np.log(X),
    "reciprocal": 1 / X,
    "relu": X,
    "sqrt": X**0.5,
    "rsqrt": X**-0.5,
}
SCALAR = {
    "adds": X + 0.5,
    "muls": X / 2,
    "maxs": X.clip(0.5),
    "mins": X.clip(0, 0.5),
    "leaky_relu": X,
    "axpy": X / 2 + 1,
}


@pytest.mark.parametrize("name", [*BINARY, *UNARY, *SCALAR])
def test_both_forms_by_keyword(session, name):
    def call(z, x, y, **extent):
        sources = (
            {"src0": x, "src1": y}
            if name in BINARY
            else {"src": x} | ({"scalar": 0.5} if name in SCALAR else {})
        )
        getattr(asc, name)(dst=z, **sources, **extent)

    params = asc.BinaryRepeatParams if name in BINARY else asc.UnaryRepeatParams
    expected = (BINARY | UNARY | SCALAR)[name]
    rtol = 5e-3 if name in ("reciprocal", "rsqrt") else 1e-6
    np.testing.assert_allclose(computed(session, lambda z, x, y, _: call(z, x, y, count=N)), expected, rtol)
    masked = computed(
        session, lambda z, x, y, _: call(z, x, y, mask=[0b101, 0], repeat_times=1, repeat_params=params())
    )
    np.testing.assert_allclose(masked, starting(expected[0], 1, expected[2]), rtol)


def compare_and_select(z, x, y, bits):
    asc.compare(bits, x, y, cmp_mode=asc.CMPMODE.LT, count=N)
    asc.select(z, bits, x, src1=y, sel_mode=asc.SelMode.VSEL_TENSOR_TENSOR_MODE, count=N)


def compare_with_a_scalar(z, x, y, bits):
    asc.compare_scalar(bits, x, src1_scalar=0.5, cmp_mode=asc.CMPMODE.GT, count=N)
    asc.select(z, bits, x, 0.5, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, N, 1, asc.BinaryRepeatParams())


def select_by_register(z, x, y, _):
    asc.compare(x, y, asc.CMPMODE.GT, mask=N, repeat_params=asc.BinaryRepeatParams())
    asc.select(z, x, y, 1, asc.BinaryRepeatParams(), sel_mode=asc.SelMode.VSEL_CMPMASK_SPR)


def counter_mode(z, x, y, _):
    asc.set_mask_count()
    asc.set_vector_mask(3, dtype=asc.float32, mode=asc.MaskMode.COUNTER)
    asc.add(z, x, y, 0, 1, asc.BinaryRepeatParams(), is_set_mask=False)
    asc.set_mask_norm()
    asc.reset_mask()


def gather_backwards(z, x, y, scratch):
    offsets = scratch.reinterpret_cast(asc.uint32)
    for i in range(N):
        offsets.set_value(i, 4 * (N - 1 - i))
    asc.gather(z, x, src_offset=offsets, src_base=0, count=N)


def gather_even(z, x, y, _):
    kept = asc.gather_mask(
        z, x, 1, reduce_mode=False, mask=0, params=asc.GatherMaskParams(src0_repeat_stride=8)
    )
    z.set_value(32, kept.cast(asc.int32))


def sort_all(z, x, y, scratch):
    records, spare = (scratch[k:].reinterpret_cast(asc.float32) for k in (1024, 2048))
    index = scratch.reinterpret_cast(asc.uint32)
    asc.duplicate(index, 0, N)
    asc.sort(records, y, index, spare, repeat_time=2, is_full_sort=True)
    asc.adv.extract(z, index, records, repeat_time=2)


def merge_halves(z, x, y, scratch):
    records, merged = (scratch[k:].reinterpret_cast(asc.float32) for k in (1024, 2048))
    index = scratch.reinterpret_cast(asc.uint32)
    asc.duplicate(index, 0, N)
    asc.sort32(records, y, index, 2)
    lists = asc.MrgSortSrcList(asc.float32, records, records[64:])
    asc.mrg_sort(merged, lists, params=asc.MrgSort4Info([32, 32, 0, 0], valid_bit=3))
    asc.adv.extract(z, index, merged, 2)


def as_float(scratch):
    return scratch.reinterpret_cast(asc.float32)


STEPS = {
    "select": (compare_and_select, np.minimum(X, Y)),
    "compare_scalar": (compare_with_a_scalar, X.clip(0.5)),
    "select by register": (select_by_register, np.maximum(X, Y)),
    "counter mode": (counter_mode, starting((X + Y)[:3])),
    "gather": (gather_backwards, X[::-1]),
    "gather_mask": (gather_even, starting(*X[::2], 32)),
    "sort": (sort_all, X[::-1]),
    "mrg_sort": (merge_halves, X[::-1]),
    "duplicate": (
        lambda z, x, y, s: asc.duplicate(
            z, 3, mask=9, repeat_times=1, dst_block_stride=2, dst_repeat_stride=8
        ),
        starting(*[3] * 8, *[1] * 8, 3),
    ),
    "copy": (lambda z, x, y, s: asc.copy(z, x, N, 1, asc.CopyRepeatParams(dst_stride=1)), np.tile(X[:8], 8)),
    "brcb": (lambda z, x, y, s: asc.brcb(z, x, 1, asc.BrcbRepeatParams()), X[:8].repeat(8)),
    "data_copy": (
        lambda z, x, y, s: asc.data_copy(z, x, repeat_params=asc.DataCopyParams(2, 1, src_stride=1)),
        starting(X[:8], X[16:24]),
    ),
    "reduce_sum": (lambda z, x, y, s: asc.reduce_sum(z, x, as_float(s), count=N), starting(X.sum())),
    "reduce_max": (
        lambda z, x, y, s: asc.reduce_max(z, x, as_float(s), mask=8, repeat_time=2, src_rep_stride=2),
        starting(X[23]),
    ),
    "whole_reduce_sum": (
        lambda z, x, y, s: asc.whole_reduce_sum(z, x, 32, 2, 1, 1, 4),
        starting(X.reshape(2, 32).sum(1)),
    ),
    "whole_reduce_min": (
        lambda z, x, y, s: asc.whole_reduce_min(z, y, N, 1, 1, 1, 8, order=asc.ReduceOrder.ORDER_ONLY_VALUE),
        starting(X[0]),
    ),
    "block_reduce_max": (
        lambda z, x, y, s: asc.block_reduce_max(
            z, y, repeat=1, mask=N, dst_rep_stride=1, src_blk_stride=1, src_rep_stride=8
        ),
        starting(Y.reshape(8, 8).max(1)),
    ),
    "pair_reduce_sum": (
        lambda z, x, y, s: asc.pair_reduce_sum(z, x, 1, N, 1, 1, 8),
        starting(X[::2] + X[1::2]),
    ),
    "repeat_reduce_sum": (
        lambda z, x, y, s: asc.repeat_reduce_sum(z, x, 1, N, 0, 1, 1, 8),
        starting(X.sum()),
    ),
    "adv.power": (lambda z, x, y, s: asc.adv.power(z, x, y, N, s), X**Y),
    "adv.log": (lambda z, x, y, s: asc.adv.log(z, x, N), np.log(X)),
    "adv.cosh": (lambda z, x, y, s: asc.adv.cosh(z, x, N, s), np.cosh(X)),
    "adv.exp": (lambda z, x, y, s: asc.adv.exp(z, x, N, 10, s), np.exp(X)),
    "adv.quant": (
        lambda z, x, y, s: asc.adv.quant(z.reinterpret_cast(asc.int8), x, 0.0, 65.0, 4, s),
        starting(np.int8([65] * 4).view(np.float32)),
    ),
    "adv.rmsnorm": (
        lambda z, x, y, s: asc.adv.rmsnorm(z, x, y, 0.0, asc.adv.RmsNormTiling(**ONE_ROW), s),
        X / np.sqrt(np.mean(X * X)) * Y,
    ),
}
ONE_ROW = dict(
    zip(asc.adv.RmsNormTiling.struct_fields, (1, 1, N, N, 1 / N, N, 1, 8, 1, N, 0, 0), strict=True)
)


@pytest.mark.parametrize("name", STEPS)
def test_instruction(session, name):
    step, expected = STEPS[name]
    checked = 1 if name == "reduce_max" else N
    np.testing.assert_allclose(computed(session, step)[:checked], expected[:checked], rtol=1e-5)


@pytest.mark.parametrize("name", "acos asin asinh atan ceil cos erf floor sin tan tanh trunc".split())  # noqa: SIM905
def test_the_count_of_a_library_function_comes_before_its_buffer(session, name):
    z = computed(session, lambda z, x, y, scratch: getattr(asc.adv, name)(z, x, 8, scratch))
    np.testing.assert_allclose(
        z, starting([getattr(math, name)(value) for value in X[:8].tolist()]), rtol=1e-4
    )


def test_integer_instructions(session):
    def step(z, x, y, _):
        asc.shift_left(z, x, 2, N)
        asc.bitwise_or(z, z, y, N)
        asc.bitwise_not(z, z, count=N)

    x = np.arange(N, dtype=np.int16)
    np.testing.assert_array_equal(computed(session, step, x, x[::-1].copy()), ~(x << 2 | x[::-1]))


def test_cast(session):
    z = computed(
        session,
        lambda z, x, y, _: asc.cast(z, x, round_mode=asc.RoundMode.CAST_CEIL, count=N),
        X * 9,
        dtype=np.int32,
    )
    np.testing.assert_array_equal(z, np.ceil(X * 9))


@pytest.mark.parametrize("by_address", [False, True])
def test_trans_data_to_5hd(session, by_address):
    @asc.jit
    def kernel(x):
        data = asc.GlobalTensor()
        data.set_global_buffer(x)
        source = asc.LocalTensorAuto(asc.half, (16, 16))
        target = asc.LocalTensorAuto(asc.half, (16, 16))
        asc.data_copy(source, data, 256)
        sources, targets = [], []
        for row in asc.static_range(0, 256, 16):
            if by_address:
                sources.append(source.get_phy_addr(row))
                targets.append(target.get_phy_addr(row))
            else:
                sources.append(source[row])
                targets.append(target[row])
        asc.trans_data_to_5hd(targets, sources, asc.TransDataTo5HDParams())
        asc.data_copy(data, target, 256)

    x = np.arange(256, dtype=np.float16).reshape(16, 16)
    expected = x.T.copy()
    kernel[1](x)
    np.testing.assert_array_equal(x, expected)


def test_padded_copies_and_atomics(session):
    @asc.jit(insert_sync=True)
    def kernel(x, y):
        source, target = asc.GlobalTensor(), asc.GlobalTensor()
        source.set_global_buffer(x)
        target.set_global_buffer(y)
        tile = asc.LocalMemAllocator().alloc(asc.TPosition.VECIN, x.dtype, 8)
        padding = asc.DataCopyPadExtParams(x.dtype, is_pad=True, left_padding=1, padding_value=9)
        asc.data_copy_pad(tile, source, asc.DataCopyExtParams(block_len=12), pad_params=padding)
        asc.set_atomic_add(x.dtype)
        asc.data_copy_pad(target, tile, asc.DataCopyExtParams(1, 16))
        asc.set_atomic_none()

    y = np.zeros(4, np.float32)
    kernel[2](np.float32([1, 2, 3]), y)
    assert (y.tolist(), session.findings) == ([18, 2, 4, 6], [])


def test_a_call_that_fits_no_form_lists_the_forms(session):
    with pytest.raises(TypeError, match=r"asc.add\(dst, src0, src1, mask, repeat_times, repeat_params"):
        computed(session, lambda z, x, y, _: asc.add(z, x, y, calCount=N))


@pytest.mark.parametrize(
    "step",
    [
        lambda z, x, y, _: asc.mmad(z, x, y, None),
        lambda z, x, y, _: asc.adv.lgamma(z, x),
        lambda z, x, y, _: asc.TQue(asc.TPosition.A1, 1),
        lambda z, x, y, _: z.to_file("z.bin"),
        lambda z, x, y, _: asc.property(asc.TOTAL_L1_SIZE),
    ],
)
def test_what_we_lack_is_not_modelled(session, step):
    with pytest.raises(KernelFault) as fault:
        computed(session, step)
    assert (fault.value.finding.kind, fault.value.finding.file) == ("not-modelled", __file__)


def test_a_misspelt_name_gets_a_suggestion(session):
    with pytest.raises(AttributeError, match="did you mean 'data_copy'"):
        asc.DataCopy  # noqa: B018
    with pytest.raises(AttributeError, match="did you mean 'get_value'"):
        computed(session, lambda z, x, y, _: z.getvalue(0))


def test_the_fused_casts_and_the_scalar_calls(session):
    def step(z, x, y, scratch):
        asc.cross_core_set_flag(flag_id=1, mode_id=0, pipe=asc.PipeID.PIPE_V)
        asc.cross_core_wait_flag(1, 0, asc.PipeID.PIPE_S)
        asc.data_sync_barrier(asc.MemDsbT.ALL)
        asc.sub_relu_cast(z, x, y, asc.scalar_get_count_of_value(0xFFFF, 0))

    got = computed(session, asc.jit(step), dtype=np.float16)
    np.testing.assert_array_equal(got, starting(np.maximum(X - Y, 0)[:48].astype(np.float16)))


def test_softmax_takes_the_shape_of_its_source(session):
    def step(z, x, y, scratch):
        x.set_shape_info(asc.ShapeInfo(asc.array(asc.uint32, [1, N])))
        tiling = asc.adv.SoftmaxTiling(**ONE_SOFTMAX_ROW)
        asc.adv.softmax(z, y, y[8:], x, tiling, scratch)
        z.set_value(0, asc.get_shape_size(x.get_shape_info()) + x.get_shape_info().shape(0))

    expected = np.exp(X) / np.exp(X).sum()
    np.testing.assert_allclose(computed(session, asc.jit(step)), [N + 1, *expected[1:]], rtol=1e-6)


ONE_SOFTMAX_ROW = dict(
    zip(asc.adv.SoftmaxTiling.struct_fields, (1, N, N, 1, 8, 8) * 2 + (1, 0, 0, 0), strict=True)
)


def test_pools_share_their_bytes(session):
    def step(z, x, y, scratch):
        first, second = asc.TBufPool(asc.TPosition.VECCALC), asc.TBufPool(asc.TPosition.VECCALC)
        asc.get_tpipe_ptr().init_buf_pool(first, 4 * N)
        asc.get_tpipe_ptr().init_buf_pool(second, 4 * N, first)
        a, b = asc.TBuf(asc.TPosition.VECCALC), asc.TBuf(asc.TPosition.VECCALC)
        first.init_buffer(a, 4 * N)
        asc.add(a.get(asc.float32), x, y, N)
        first.reset()
        second.init_buffer(buf=b, len=4 * N)
        asc.adv.axpy(
            z, b.get(asc.float32), 2.0, asc.scalar_cast(63.5, asc.int32, asc.RoundMode.CAST_CEIL), scratch
        )

    np.testing.assert_allclose(computed(session, asc.jit(step)), 2 * (X + Y) + 1, rtol=1e-6)
