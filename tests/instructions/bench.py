"""A one-core kernel that puts arrays in UB, runs a few instructions on them, and reads them back."""

import numpy as np

import npusim
from npusim import ascendc as ac

F16, F32 = np.dtype(np.float16), np.dtype(np.float32)


class Undefined:
    """Stands for a buffer that nothing has written. It is not read back."""

    def __init__(self, size, dtype):
        self.dtype = np.dtype(dtype)
        self.nbytes = size * self.dtype.itemsize


def _kernel(body, operands, *memory):
    pipe = ac.TPipe()
    tensors, loaded = [], []
    memory = iter(memory)
    for operand in operands:
        buffer = ac.TBuf(ac.TPosition.VECCALC)
        pipe.InitBuffer(buffer, operand.nbytes)
        tensors.append(buffer.Get(operand.dtype))
        if not isinstance(operand, Undefined):
            local, gm = buffer.Get(np.uint8), next(memory)
            loaded.append((gm, local, ac.DataCopyExtParams(1, operand.nbytes, 0, 0, 0)))
            ac.DataCopyPad(local, gm, loaded[-1][2], (False, 0, 0, 0))
    ac.PipeBarrier(ac.PIPE_ALL)
    body(*tensors)
    ac.PipeBarrier(ac.PIPE_ALL)
    for gm, local, params in loaded:
        ac.DataCopyPad(gm, local, params)


def launch(soc, body, *operands, dry=False, **options):
    """Calls `body` with a UB tensor for each operand. Returns the run and the arrays' final contents."""
    arrays = [np.array(each).ravel() for each in operands if not isinstance(each, Undefined)]
    memory = [npusim.Spec((each.nbytes,), np.uint8) if dry else each.view(np.uint8) for each in arrays]
    return npusim.launch(lambda *gm: _kernel(body, operands, *gm), *memory, soc=soc, **options), arrays


def result(soc, body, *operands, **options):
    """The first array afterwards. The kernel must be free of findings, with values and in a dry run."""
    run, arrays = launch(soc, body, *operands, **options)
    assert not run.findings
    assert {each.kind for each in launch(soc, body, *operands, dry=True, **options)[0].findings} <= {
        "unchecked"
    }
    return arrays[0]


def kinds(soc, body, *operands, **options):
    """The kinds of all findings, in order, when the run carries on after a fault."""
    return [each.kind for each in launch(soc, body, *operands, on_fault="report", **options)[0].findings]


def same_bits(actual, expected):
    expected = np.asarray(expected, actual.dtype).ravel()
    np.testing.assert_array_equal(actual.view(f"u{actual.itemsize}"), expected.view(f"u{actual.itemsize}"))
