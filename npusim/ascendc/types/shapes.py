"""ShapeInfo: a shape that a kernel attaches to a tensor, for its own use and for the library's."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from npusim.ascendc.decode.arguments import as_int, fitted, within
from npusim.ascendc.spelling import cpp
from npusim.machine.context import current_core

K_MAX_DIM = 8


class DataFormat(IntEnum):
    ND = 0
    NZ = 1
    NCHW = 2
    NC1HWC0 = 3
    NHWC = 4
    NCDHW = 5
    NDC1HWC0 = 6
    FRACTAL_Z_3D = 7


@dataclass(init=False)
class ShapeInfo:
    """`(dim, shape, [originalDim, originalShape,] [format])`. Without an original shape, the shape serves as both."""

    shapeDim: int
    shape: list[int]
    originalShapeDim: int
    originalShape: list[int]
    dataFormat: DataFormat

    def __init__(self, shapeDim: int = 0, shape: Sequence[int] = (), *rest: Any) -> None:
        if len(rest) not in (0, 1, 3):
            raise TypeError("write ShapeInfo(dim, shape, [originalDim, originalShape,] [format])")
        self.shapeDim, self.shape = _axes(shapeDim, shape)
        self.originalShapeDim, self.originalShape = _axes(*rest[:2] if len(rest) == 3 else (shapeDim, shape))
        self.dataFormat = DataFormat(rest[-1] if rest else DataFormat.ND)


def _axes(dim: int, extents: Sequence[int]) -> tuple[int, list[int]]:
    core, dim = current_core(), as_int(dim, "a ShapeInfo's dim")
    if not within(core, dim, 0, min(len(extents), K_MAX_DIM), "a ShapeInfo's dim"):
        core.stop()
    return dim, [fitted(extent, 32, "an extent") for extent in extents[:dim]] + [0] * (K_MAX_DIM - dim)


@cpp(returns="int32_t")
def GetShapeSize(shapeInfo: ShapeInfo) -> int:
    """The product of the extents."""
    return math.prod(shapeInfo.shape[: shapeInfo.shapeDim])


def attach(holder: object, address: int, info: ShapeInfo | tuple[Any, ...]) -> None:
    """Handles are values, so the shape stays with the address, in a buffer or a tensor of GM."""
    shapes = current_core().registers.shapes.setdefault(holder, {})
    shapes[address] = copy.deepcopy(info) if isinstance(info, ShapeInfo) else ShapeInfo(*info)


def attached(holder: object, address: int) -> ShapeInfo:
    """The shape at this address, or that of the tensor from which this one is a slice."""
    core = current_core()
    shapes = core.registers.shapes.get(holder, {})
    start = max((start for start in shapes if start <= address), default=None)
    if start is None:
        core.fail("uninitialized", "this tensor has no ShapeInfo\ncall its SetShapeInfo first")
    return copy.deepcopy(shapes[start])
