"""Runs a vector function on arrays, through a launch on ascend950."""

import numpy as np

import npusim
from npusim import ascendc as ac

Reg = ac.Reg
UPDATE = Reg.PostLiteral.POST_MODE_UPDATE
F32, F16, U8, U16, U32, I16, I32, I64 = map(np.dtype, ("f4", "f2", "u1", "u2", "u4", "i2", "i4", "i8"))


def launch(function, inputs, outputs, *scalars, before=None, dry=False, **options):
    """`function(*output pointers, *input pointers, *scalars)`. Each array has a buffer of its own size.

    An output is a (dtype, count), and starts undefined, or an array, which is copied in first.
    Returns the Run and the outputs.
    """
    given = [np.ascontiguousarray(a) if isinstance(a, np.ndarray) else None for a in (*outputs, *inputs)]
    results = [np.zeros(o[1], o[0]) if isinstance(o, tuple) else np.zeros_like(o) for o in outputs]
    arrays = results + given[len(outputs) :]

    def kernel(*tensors):
        pipe, locals_ = ac.TPipe(), []
        sources = iter(tensors[len(results) :])
        for array, start in zip(arrays, given, strict=True):
            buffer = ac.TBuf(ac.TPosition.VECCALC)
            pipe.InitBuffer(buffer, array.nbytes)
            locals_.append(buffer.Get(U8))
            if start is not None:
                ac.DataCopyPad(locals_[-1], next(sources), (1, array.nbytes, 0, 0, 0), (False, 0, 0, 0))
        ac.PipeBarrier(ac.PIPE_ALL)
        if before:
            before()
        pointers = [ac.ubuf(a.dtype, local.GetPhyAddr()) for a, local in zip(arrays, locals_, strict=True)]
        ac.asc_vf_call(function, *pointers, *scalars)
        ac.PipeBarrier(ac.PIPE_ALL)
        for tensor, local, result in zip(tensors, locals_, results, strict=False):
            ac.DataCopyPad(tensor, local, (1, result.nbytes, 0, 0, 0))

    raw = [a.reshape(-1).view(U8) for a in (*results, *given) if a is not None]
    raw = [npusim.Spec(a.shape, U8) for a in raw] if dry else raw
    options = npusim.Options(**{"soc": "ascend950", "on_fault": "report", "record": "none", **options})
    return npusim.launch(kernel, *raw, options=options), results


def run(function, inputs, outputs, *scalars, **options):
    """The outputs of a function that must be silent."""
    done, results = launch(function, inputs, outputs, *scalars, **options)
    assert not done.findings, done.findings
    return results[0] if len(results) == 1 else results


def load(pointer, dtype=None, **keywords):
    register = Reg.RegTensor(dtype or pointer.dtype)
    Reg.LoadAlign(register, pointer, **keywords)
    return register


def store(pointer, register):
    Reg.StoreAlign(pointer, register, Reg.CreateMask(register.dtype, regTrait=register.trait))


def first(dtype, count):
    return Reg.UpdateMask(dtype, count)[0]


def lanes(values, dtype):
    """One register's worth: `values`, then zeros."""
    array = np.zeros(256 // np.dtype(dtype).itemsize, dtype)
    array[: len(values)] = values
    return array


def apply(instruction, result, *sources, count=None, mask_type=None, before=None, **keywords):
    """One instruction on registers loaded from arrays. Any other source is passed as it is."""
    arrays = [source for source in sources if isinstance(source, np.ndarray)]

    def function(out, *pointers):
        dst, pointers = Reg.RegTensor(result), iter(pointers)
        operands = [load(next(pointers)) if isinstance(source, np.ndarray) else source for source in sources]
        governed = mask_type or (arrays[0].dtype if arrays else result)
        instruction(dst, *operands, first(governed, 256 if count is None else count), **keywords)
        store(out, dst)

    return run(function, arrays, [(result, 256 // np.dtype(result).itemsize)], before=before)
