"""A one-core kernel that puts arrays in UB, runs a few instructions on them, and reads them back."""

import numpy as np

import npusim
from npusim import ascendc as ac
from npusim.machine.memory.unknown import Unknown

A2, A5 = "ascend910b", "ascend950"
F16, F32 = np.dtype(np.float16), np.dtype(np.float32)


class Undefined:
    """Stands for a buffer that nothing has written. It is not read back."""

    def __init__(self, size, dtype):
        self.dtype = np.dtype(dtype)
        self.nbytes = size * self.dtype.itemsize


class Holed:
    """Stands for an array whose elements at `holes` are undefined. It is not read back."""

    def __init__(self, values, *holes):
        self.values, self.holes = values, holes


def _kernel(body, operands, read_back, *memory):
    pipe = ac.TPipe()

    def allocate(size):
        buffer = ac.TBuf(ac.TPosition.VECCALC)
        pipe.InitBuffer(buffer, size)
        return buffer

    tensors, stores, memory = [], [], iter(memory)
    for operand in operands:
        array = getattr(operand, "values", operand)
        buffer = allocate(array.nbytes)
        tensors.append(buffer.Get(array.dtype))
        if not isinstance(operand, Undefined):
            local, gm = buffer.Get(np.uint8), next(memory)
            params = ac.DataCopyExtParams(1, array.nbytes, 0, 0, 0)
            ac.DataCopyPad(local, gm, params, (False, 0, 0, 0))
            if read_back and array is operand:
                stores.append((gm, local, params))
    ac.PipeBarrier(ac.PIPE_ALL)
    for operand, tensor in zip(operands, tensors, strict=True):
        if isinstance(operand, Holed):
            garbage = allocate(32).Get(tensor.dtype).GetValue(0)
            for hole in operand.holes:
                tensor.SetValue(hole, garbage)
    body(*tensors)
    ac.PipeBarrier(ac.PIPE_ALL)
    for store in stores:
        ac.DataCopyPad(*store)


def launch(soc, body, *operands, dry=False, read_back=True, **options):
    """Calls `body` with a UB tensor for each operand. Returns the run and the arrays' final contents."""
    loaded = [getattr(each, "values", each) for each in operands if not isinstance(each, Undefined)]
    arrays = [np.array(each).ravel() for each in loaded]
    memory = [npusim.Spec((each.nbytes,), np.uint8) if dry else each.view(np.uint8) for each in arrays]
    run = npusim.launch(lambda *gm: _kernel(body, operands, read_back, *gm), *memory, soc=soc, **options)
    return run, arrays


def results(soc, body, *operands, **options):
    """The arrays afterwards. The kernel must be free of findings, with values and in a dry run."""
    run, arrays = launch(soc, body, *operands, **options)
    assert not run.findings
    assert set(kinds(soc, body, *operands, dry=True, **options)) <= {"unchecked"}
    return arrays


def result(soc, body, *operands, **options):
    """The first of `results`."""
    return results(soc, body, *operands, **options)[0]


def kinds(soc, body, *operands, **options):
    """The kinds of all findings, in order, when the run carries on after a fault."""
    return [each.kind for each in launch(soc, body, *operands, on_fault="report", **options)[0].findings]


def verdict(soc, body, *operands, **options):
    """The distinct kinds of findings, for a check that needs no values: a dry run must find the same."""
    found = set(kinds(soc, body, *operands, **options))
    assert set(kinds(soc, body, *operands, dry=True, **options)) - {"unchecked"} == found
    return " ".join(sorted(found))


def holes(soc, body, *operands, **options):
    """The indices of the first operand's elements that are undefined afterwards. Making them must be silent."""
    found = []

    def inspect(first, *others):
        body(first, *others)
        values = map(first.GetValue, range(first.GetSize()))
        found.extend(i for i, value in enumerate(values) if isinstance(value, Unknown) and value.origin)

    assert set(kinds(soc, inspect, *operands, read_back=False, **options)) <= {"unchecked"}
    return found


def same_bits(actual, expected):
    expected = np.asarray(expected, actual.dtype).ravel()
    np.testing.assert_array_equal(actual.view(f"u{actual.itemsize}"), expected.view(f"u{actual.itemsize}"))


def ramp(size, dtype=F32, first=0):
    return (first + np.arange(size)).astype(dtype)


def noise(size, dtype=F32, seed=0):
    """Floats on [-2, 2], or integers over the type's whole range."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    if dtype.kind in "iu":
        return rng.integers(0, 256, size * dtype.itemsize, np.uint8).view(dtype)
    return rng.uniform(-2, 2, size).astype(dtype)


def packed(truth):
    """Booleans as a mask: element 0 is the lowest bit of byte 0."""
    return np.packbits(np.asarray(truth, bool), bitorder="little")
