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
        self.array = np.lib.stride_tricks.as_strided(plain, shape, strides, writeable=False)

    def read(self, start: int, end: int) -> np.ndarray:
        """Bytes `start` to `end` of the array in row-major order: a read-only view, or a copy."""
        size = self.array.itemsize
        first, last = start // size, -(-end // size)
        array, at, count = self.array, first, last - first
        while array.ndim > 1:  # narrow down to the one row that holds them all, if there is one
            row, within = divmod(at, array.size // len(array))
            if within + count > array.size // len(array) or not count:
                elements = np.empty(count, array.dtype)
                _gather(array, at, elements)
                break
            array, at = array[row], within
        else:
            elements = np.ascontiguousarray(array[at : at + count])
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
