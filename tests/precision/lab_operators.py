"""Operators as a user writes them, each with one known place where the bits go."""

import numpy as np

import npusim
from npusim import ascendc as ac

F16, F32 = np.dtype(np.float16), np.dtype(np.float32)
N = 1024
RINT, NONE = ac.RoundMode.CAST_RINT, ac.RoundMode.CAST_NONE


def operator(body, golden, dtype=F16, launches=1, init=None, **more):
    """`body(out, x, new)` works on whole tensors in UB; `new(dtype)` gives it another."""

    def kernel(x, y, workspace, count):
        pipe = ac.TPipe()

        def new(dtype):
            buffer = ac.TBuf(ac.TPosition.VECCALC)
            pipe.InitBuffer(buffer, N * 4)
            return buffer.Get(dtype)

        source, out = new(x.dtype), new(y.dtype)
        ac.DataCopy(source, x, N)
        ac.PipeBarrier(ac.PIPE_ALL)
        body(out, source, new)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(y, out, count)  # store
        ac.SetAtomicNone()

    return npusim.Operator(
        body.__name__,
        inputs=["x"],
        outputs=[npusim.Output("y", init=init)],
        dtypes=[dtype],
        tiling=lambda ctx: npusim.Tiling(launches, ctx.outputs["y"].size),
        kernel=kernel,
        golden=golden,
        **more,
    )


def exp_minus_one(out, x, new):
    ac.Exp(out, x, N)
    ac.Adds(out, out, -1.0, N)


def through_moves(out, x, new):
    """The product is moved, selected and transposed twice before a subtraction lays its error bare."""
    a, b, mask = new(F16), new(F16), new(np.uint8)
    ac.Mul(a, x, x, N)
    ac.DataCopy(b, a, N)
    for start in range(0, N, 256):
        ac.Transpose(a[start], b[start])
        ac.Transpose(b[start], a[start])
    ac.Compare(mask, x, x, ac.CMPMODE.EQ, N)
    ac.Select(a, mask, b, x, ac.SELMODE.VSEL_TENSOR_TENSOR_MODE, N)
    ac.Adds(out, a, -1.0, N)


def overflowing(out, x, new):
    ac.Mul(out, x, x, N)
    ac.Sqrt(out, out, N)


def magic_rounding(out, x, new):
    ac.Adds(out, x, 1536.0, N)
    ac.Adds(out, out, -1536.0, N)


def by_scalars(out, x, new):
    for i in range(N):
        out.SetValue(i, x.GetValue(i) / np.float16(3))


def atomically(out, x, new):
    ac.Abs(out, x, N)
    ac.SetAtomicAdd(F16)


def accumulating(out, x, new):
    """Each repeat adds a row of x to what the last one wrote."""
    ac.Duplicate(out, 0.0, 128)
    ac.Add(out, x, out, 128, N // 128, (1, 1, 1, 0, 8, 0))


def on_bits(out, x, new):
    """Clearing the sign through a reinterpreted view must not leave the signed value in the shadow."""
    sign = new(np.uint16)
    ac.Muls(out, x, 3.0, N)
    ac.Duplicate(sign, 0x7FFF, N)
    ac.And(out.ReinterpretCast(np.uint16), out.ReinterpretCast(np.uint16), sign, N)
    ac.Muls(out, out, 2.0, N)


def square(out, x, new):
    ac.Mul(out, x, x, N)


def less_one(out, x, new):
    ac.Adds(out, x, -1.0, N)


def too_long(out, x, new):
    ac.Abs(out, x, 8 * N)


def _steps(ctx, x):
    squares = ctx.call(operator(square, None), x)
    turned = ctx.reshape(ctx.transpose(squares, (1, 0)), x.shape)
    return ctx.transpose(ctx.call(operator(less_one, None), ctx.transpose(turned, (1, 0))), (1, 0))


chain = npusim.Chain(
    "square_less_one",
    inputs=["x"],
    outputs=["y"],
    dtypes=[F16],
    steps=_steps,
    golden=lambda x: (x * x - 1).T,
    cases=[(32, 32)],
)
