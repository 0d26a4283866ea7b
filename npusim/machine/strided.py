"""Reads a stretch of a strided array as if it were contiguous, so that a view is never copied whole."""

import numpy as np

from npusim.numerics.dtypes import U8, bits_of


class Strided:
    def __init__(self, array: np.ndarray) -> None:
        shape: list[int] = []
        strides: list[int] = []
        for extent, stride in zip(array.shape, array.strides, strict=True):
            if shape and strides[-1] == extent * stride:  # two axes that walk as one
                shape[-1] *= extent
                strides[-1] = stride
            elif extent != 1:
                shape.append(extent)
                strides.append(stride)
        plain = bits_of(array) if array.dtype.itemsize <= 8 else array
        self._array = np.lib.stride_tricks.as_strided(plain, shape, strides, writeable=False)

    def read(self, start: int, end: int) -> np.ndarray:
        """Bytes `start` to `end` of the array in row-major order."""
        size = self._array.itemsize
        first, last = start // size, -(-end // size)
        elements = np.empty(last - first, self._array.dtype)
        _gather(self._array, first, elements)
        return elements.view(U8)[start - first * size : end - first * size]


def _gather(array: np.ndarray, first: int, out: np.ndarray) -> None:
    """Fill `out` from element `first` on: the rest of one row, then whole rows, then the start of another."""
    if array.ndim == 1:
        out[:] = array[first : first + len(out)]
        return
    per_row = array.size // len(array)
    row, skipped = divmod(first, per_row)
    if skipped:
        _gather(array[row], skipped, out[: per_row - skipped])
        row, out = row + 1, out[per_row - skipped :]
    rows, rest = divmod(len(out), per_row)
    if rows:
        out[: rows * per_row].reshape(rows, *array.shape[1:])[...] = array[row : row + rows]
    if rest:
        _gather(array[row + rows], 0, out[rows * per_row :])
