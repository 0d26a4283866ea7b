"""Runs a library function the way a user does: in a kernel, through a real launch."""

import numpy as np

import npusim
from npusim import ascendc as ac
from npusim.machine.observer import Observer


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


def simulate(body, soc, like, *inputs, dry=False, **options):
    """Run `body(pipe, dst, *sources)`, and store dst or the tensor that it returns. Gives (output, run)."""

    def kernel(out, *arguments):
        pipe = ac.TPipe()
        sources = [load(pipe, given) if isinstance(given, ac.GlobalTensor) else given for given in arguments]
        dst = buffer(pipe, out.dtype, out.GetSize())
        store(out, body(pipe, dst, *sources) or dst)

    out = np.zeros_like(like)
    arguments = [npusim.Spec(x.shape, x.dtype) if dry and np.ndim(x) else x for x in (out, *inputs)]
    return out, npusim.launch(kernel, *arguments, soc=soc, on_fault="report", **options)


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


class Recorder(Observer):
    """Keeps the instructions called `name`."""

    def __init__(self, name):
        self.name, self.instructions = name, []

    def after(self, core, instruction, scalars):
        if instruction.name == self.name:
            self.instructions.append((instruction, scalars))


def recorded(name, body, soc, like, *inputs):
    """The last instruction called `name` that `body` issues, and its scalars."""
    recorder = Recorder(name)
    simulate(body, soc, like, *inputs, options=npusim.Options(observers=[recorder]))
    return recorder.instructions[-1]


def findings(body, soc, like, *inputs, **options):
    """The kinds found. A dry run must find the same."""
    found = kinds(simulate(body, soc, like, *inputs, **options)[1])
    assert kinds(simulate(body, soc, like, *inputs, dry=True, **options)[1]) == found
    return found


def leave_free(pipe, soc, size):
    """Fill UB until `size` bytes are left for library functions."""
    buffer(pipe, np.uint8, npusim.load_soc(soc).ub_stack_end - pipe.top - size)
