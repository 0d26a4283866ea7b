"""Operators for the tests of the command line."""

import numpy as np

import npusim
from npusim import ascendc as ac


def operator(kernel, cores=1):
    return npusim.Operator(
        kernel.__name__,
        inputs=["x"],
        outputs=["y"],
        dtypes=[np.float32],
        kernel=kernel,
        tiling=lambda ctx: npusim.Tiling(cores),
    )


def block():
    return ac.LocalTensor(np.float32, ac.TPosition.VECCALC, 0, 16)


def store_core_number(x, y, ws, _):
    a = block()
    ac.Duplicate(a, ac.GetBlockIdx(), 8)
    ac.PipeBarrier(ac.PIPE_ALL)
    ac.DataCopy(y, a, 8)


def store_garbage(x, y, ws, _):
    ac.DataCopy(y, block()[1], 8)


one_block = operator(store_core_number)
three_cores = operator(store_core_number, 3)
two_faults = operator(store_garbage)
