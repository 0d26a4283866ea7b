"""Cast, Add and Pow: one kernel, with the instruction as its template argument."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import npusim
from npusim import ascendc as ac

from ..checks import FLOATS, as_float32

BUFFER_NUM = 2
ALIGNMENT = 32
#: Fewer elements than this are not worth a core of their own.
LEAST_PER_CORE = 4096


@dataclass(frozen=True)
class ElementwiseTilingData:
    totalNum: int
    #: Elements a core.
    blockFactor: int
    #: Elements a tile.
    ubFactor: int
    #: The addend or the exponent.
    scalar: np.float32


def Cast(y: ac.LocalTensor, x: ac.LocalTensor, scalar: Any, count: int) -> None:
    ac.Cast(y, x, ac.RoundMode.CAST_NONE if y.dtype == np.float32 else ac.RoundMode.CAST_RINT, count)


def Add(y: ac.LocalTensor, x: ac.LocalTensor, scalar: Any, count: int) -> None:
    ac.Adds(y, x, scalar, count)


def Pow(y: ac.LocalTensor, x: ac.LocalTensor, scalar: Any, count: int) -> None:
    """The exponent is -0.5, for which the vendor's Pow on ascend950 divides 1 by the root."""
    ac.Sqrt(x, x, count)
    ac.Duplicate(y, 1.0, count)
    ac.Div(y, y, x, count)


class Elementwise:
    def __init__(self, OP: Callable[..., None], tiling: ElementwiseTilingData) -> None:
        self.OP = OP
        self.tiling = tiling
        self.pipe = ac.TPipe()
        self.x = ac.TQue(ac.TPosition.VECIN, BUFFER_NUM)
        self.y = ac.TQue(ac.TPosition.VECOUT, BUFFER_NUM)

    def Init(self, x: ac.GlobalTensor, y: ac.GlobalTensor) -> None:
        start = ac.GetBlockIdx() * self.tiling.blockFactor
        self.blockLength = min(self.tiling.blockFactor, self.tiling.totalNum - start)
        self.xGm, self.yGm = x[start], y[start]
        self.pipe.InitBuffer(self.x, BUFFER_NUM, self.tiling.ubFactor * x.dtype.itemsize)
        self.pipe.InitBuffer(self.y, BUFFER_NUM, self.tiling.ubFactor * y.dtype.itemsize)

    def Process(self) -> None:
        for offset in range(0, self.blockLength, self.tiling.ubFactor):
            count = min(self.tiling.ubFactor, self.blockLength - offset)
            self.CopyIn(offset, count)
            self.Compute(count)
            self.CopyOut(offset, count)

    def CopyIn(self, offset: int, count: int) -> None:
        x = self.x.AllocTensor(self.xGm.dtype)
        burst = ac.DataCopyExtParams(1, count * x.dtype.itemsize, 0, 0, 0)
        ac.DataCopyPad(x, self.xGm[offset], burst, ac.DataCopyPadExtParams(False, 0, 0, 0))
        self.x.EnQue(x)

    def Compute(self, count: int) -> None:
        x = self.x.DeQue()
        y = self.y.AllocTensor(self.yGm.dtype)
        self.OP(y, x, self.tiling.scalar, count)
        self.y.EnQue(y)
        self.x.FreeTensor(x)

    def CopyOut(self, offset: int, count: int) -> None:
        y = self.y.DeQue()
        ac.DataCopyPad(self.yGm[offset], y, ac.DataCopyExtParams(1, count * y.dtype.itemsize, 0, 0, 0))
        self.y.FreeTensor(y)


def kernel(
    x: ac.GlobalTensor,
    y: ac.GlobalTensor,
    workspace: ac.GlobalTensor,
    tiling: ElementwiseTilingData,
    OP: str,
) -> None:
    op = Elementwise({"Cast": Cast, "Add": Add, "Pow": Pow}[OP], tiling)
    op.Init(x, y)
    op.Process()


def split(ctx: npusim.TilingContext, op: str, scalar: Any) -> npusim.Tiling:
    x, y = ctx.inputs["x"], ctx.outputs["y"]
    per_core = max(
        npusim.ceil_align(npusim.ceil_div(x.size, ctx.soc.vector_cores), ALIGNMENT), LEAST_PER_CORE
    )
    per_element = BUFFER_NUM * (x.dtype.itemsize + y.dtype.itemsize)
    per_tile = max(npusim.floor_align(ctx.soc.ub_size // per_element, ALIGNMENT), ALIGNMENT)
    return npusim.Tiling(
        block_dim=npusim.ceil_div(x.size, per_core),
        data=ElementwiseTilingData(x.size, per_core, min(per_tile, per_core), as_float32("scalar", scalar)),
        template={"OP": op},
    )


cast = npusim.Operator(
    "cast",
    inputs=("x",),
    outputs=("y",),
    dtypes=FLOATS,
    attrs={"to": "float32"},
    infer=lambda ctx: npusim.Spec(ctx.inputs["x"].shape, ctx.attrs["to"]),
    tiling=lambda ctx: split(ctx, "Cast", 0),
    kernel=kernel,
)

add = npusim.Operator(
    "add",
    inputs=("x",),
    outputs=("y",),
    dtypes=(np.float32,),
    attrs={"addend": 0.0},
    tiling=lambda ctx: split(ctx, "Add", ctx.attrs["addend"]),
    kernel=kernel,
)

power = npusim.Operator(
    "pow",
    inputs=("x",),
    outputs=("y",),
    dtypes=(np.float32,),
    attrs={"exponent": npusim.Attr(-0.5, choices=(-0.5,))},
    tiling=lambda ctx: split(ctx, "Pow", ctx.attrs["exponent"]),
    kernel=kernel,
)
