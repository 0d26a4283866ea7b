"""Runs a library function the way a user does: in a kernel, through a real launch."""

import numpy as np

import npusim
from npusim import ascendc as ac


def buffer(pipe, dtype, count):
    tbuf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(tbuf, count * np.dtype(dtype).itemsize)
    return tbuf.Get(dtype)


def load(pipe, source):
    tensor = buffer(pipe, source.dtype, source.GetSize())
    ac.DataCopyPad(tensor, source, (1, source.GetSize() * source.dtype.itemsize, 0, 0, 0), (False, 0, 0, 0))
    ac.PipeBarrier(ac.PIPE_ALL)
    return tensor


def store(target, tensor):
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopyPad(target, tensor, (1, target.GetSize() * target.dtype.itemsize, 0, 0, 0))


def simulate(body, soc, like, *inputs, **options):
    """Run `body(pipe, dst, *sources)`, and store dst or the tensor that it returns. Gives (output, run)."""

    def kernel(out, *arguments):
        pipe = ac.TPipe()
        sources = [load(pipe, given) if isinstance(given, ac.GlobalTensor) else given for given in arguments]
        dst = buffer(pipe, out.dtype, out.GetSize())
        store(out, body(pipe, dst, *sources) or dst)

    out = np.zeros_like(like)
    return out, npusim.launch(kernel, out, *inputs, soc=soc, on_fault="report", **options)


def kinds(run):
    return [finding.kind for finding in run.findings]


def compute(name, soc, *inputs, algorithm=""):
    """The function's result. The launch must find nothing."""
    like = next(x for x in inputs if np.ndim(x))
    config = (
        {"config": getattr(ac, f"{name}Config")(getattr(ac, f"{name}Algo")[algorithm])} if algorithm else {}
    )

    def body(pipe, dst, *sources):
        getattr(ac, name)(dst, *sources, like.size, **config)

    out, run = simulate(body, soc, like, *inputs)
    assert not run.findings
    return out


def floats(*patterns):
    return np.array(patterns, np.uint32).view(np.float32)


def assert_same_bits(actual, expected):
    """Any NaN matches any other, but -0 does not match +0."""
    expected = np.asarray(expected, actual.dtype)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))
