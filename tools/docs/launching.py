"""Runs a few library calls the way a user does: in a kernel, on tensors that were copied into UB."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import npusim
from npusim import ascendc

#: Calls here pass on lists of tensors and use the vendor's overloads, which no Python signature describes.
ac: Any = ascendc


def on_chip(
    body: Callable[..., Any], soc: str, outputs: Sequence[np.ndarray], *inputs: np.ndarray, **options: Any
) -> npusim.Run:
    """Run `body(*outputs, *inputs)` on local tensors. The outputs start with the values that they hold."""

    def kernel(*arguments: ascendc.GlobalTensor) -> None:
        pipe, tensors = ac.TPipe(), []
        for argument, array in zip(arguments, (*outputs, *inputs), strict=True):
            buffer = ac.TBuf(ac.TPosition.VECCALC)
            pipe.InitBuffer(buffer, array.nbytes)
            ac.DataCopyPad(buffer.Get(np.uint8), argument, (1, array.nbytes, 0, 0, 0), (False, 0, 0, 0))
            tensors.append(buffer.Get(array.dtype, array.size))
        ac.PipeBarrier(ac.PIPE_ALL)
        body(*tensors)
        ac.PipeBarrier(ac.PIPE_ALL)
        for argument, tensor, array in zip(arguments, tensors, outputs, strict=False):
            ac.DataCopyPad(argument, tensor.ReinterpretCast(np.uint8), (1, array.nbytes, 0, 0, 0))

    arrays: list[Any] = [
        np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in (*outputs, *inputs)
    ]
    if options.pop("dry", False):
        arrays = [npusim.Spec(array.shape, array.dtype) for array in arrays]
    return npusim.launch(kernel, *arrays, soc=soc, **options)


def scratch(size: int) -> ascendc.LocalTensor:
    """A sharedTmpBuffer of this many bytes."""
    buffer = ac.TBuf(ac.TPosition.VECCALC)
    ac.GetTPipePtr().InitBuffer(buffer, max(size, 32))
    return buffer.Get(np.uint8, size)
