"""The speed benchmark's own kernels: single elements, scattered stores, and a loop over rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

F32 = np.float32
SCALARS, ROW_CALLS = 20_000, 60_000
PLAIN = npusim.Options(record="none")


def launched(kernel: Any, x: np.ndarray) -> np.ndarray:
    y = np.zeros_like(x)
    npusim.launch(kernel, x, y, x.size, options=PLAIN)
    return y


def numpy_scalar_loop(x: np.ndarray) -> np.ndarray:
    y = np.zeros_like(x)
    for i in range(x.size):
        y[i] = x[i] + 1
    return y


def scalars_in_gm(x: Any, y: Any, count: int) -> None:
    for i in range(count):
        y.SetValue(i, x.GetValue(i) + 1)


def scalars_in_ub(x: ac.GlobalTensor, y: ac.GlobalTensor, count: int) -> None:
    source, result = (ac.LocalTensor(F32, ac.TPosition.VECCALC, at, count) for at in (0, 4 * count))
    ac.DataCopy(source, x, count)
    scalars_in_gm(source, result, count)
    ac.DataCopy(y, result, count)


def _stores(kernel: Callable[..., None], x: np.ndarray) -> Callable[[], np.ndarray]:
    op = npusim.Operator(
        "stores",
        inputs=["x"],
        outputs=["y"],
        dtypes=[F32],
        tiling=lambda ctx: npusim.Tiling(1),
        kernel=kernel,
    )
    return partial(op, x.ravel())


def transpose(rows: int) -> tuple[Callable[[], np.ndarray], np.ndarray]:
    """Each store is 256 bursts of one element. Returns the job and its result."""
    x = np.arange(rows * 256, dtype=F32).reshape(rows, 256)

    def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: Any, tiling: Any) -> None:
        column = ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 256 * 8)
        for row in range(rows):
            ac.DataCopyPad(column, x[256 * row], (256, 4, 0, 0, 0), (False, 0, 0, 0))
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopyPad(y[row], column, (256, 4, 0, 4 * (rows - 1), 0))
            ac.PipeBarrier(ac.PIPE_ALL)

    return _stores(kernel, x), x.T.ravel()


def row_scatter(rows: int) -> tuple[Callable[[], np.ndarray], np.ndarray]:
    """Rows of 32 elements go to places in a random order."""
    x, places = np.arange(rows * 32, dtype=F32).reshape(rows, 32), np.random.default_rng(0).permutation(rows)

    def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: Any, tiling: Any) -> None:
        tile = ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 32)
        for row, place in enumerate(places.tolist()):
            ac.DataCopy(tile, x[32 * row], 32)
            ac.PipeBarrier(ac.PIPE_ALL)
            ac.DataCopy(y[32 * place], tile, 32)
            ac.PipeBarrier(ac.PIPE_ALL)

    return _stores(kernel, x), x[np.argsort(places)].ravel()


def row_loop(rows: int) -> None:
    table = ac.LocalTensor(F32, ac.TPosition.VECCALC, 0, 16 * rows)
    ac.Duplicate(table, 0, 16 * rows)
    for call in range(ROW_CALLS):
        at = 16 * (call % rows)
        ac.Add(table[at], table[at], table[at], 16)
