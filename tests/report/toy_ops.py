"""Small operators whose split and faults are known by construction."""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

BUGS = ("none", "overread", "leftover", "uninitialized", "overlap", "crash")


@dataclass(frozen=True)
class Cut:
    total: int
    per_core: int
    per_tile: int
    bug: str
    bad_core: int


def tiling(ctx):
    """100 elements a core, 32 a tile."""
    size = ctx.inputs["x"].size
    data = Cut(size, 100, 32, ctx.attrs["bug"], ctx.attrs["bad_core"])
    return npusim.Tiling(max(1, npusim.ceil_div(size, 100)), data)


def kernel(x, y, workspace, cut):
    bug = cut.bug if ac.GetBlockIdx() == cut.bad_core else "none"
    start = ac.GetBlockIdx() * cut.per_core
    end = min(start + cut.per_core + 8 * (bug == "overlap"), cut.total)
    pipe = ac.TPipe()
    inbox, outbox = ac.TQue(ac.TPosition.VECIN, 2), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.InitBuffer(inbox, 2, cut.per_tile * x.dtype.itemsize)
    pipe.InitBuffer(outbox, 1, 2 * cut.per_tile * x.dtype.itemsize)
    print("core", ac.GetBlockIdx())
    for offset in range(start, end, cut.per_tile):
        count = min(cut.per_tile, end - offset)
        last = offset + count == end
        burst = ac.DataCopyExtParams(1, count * x.dtype.itemsize, 0, 0, 0)
        source = x[offset + 10**6 * (bug == "overread" and last)]
        tile = inbox.AllocTensor(x.dtype)
        ac.DataCopyPad(tile, source, burst, ac.DataCopyPadExtParams(False, 0, 0, 0))  # the load
        inbox.EnQue(tile)
        tile, result = inbox.DeQue(), outbox.AllocTensor(x.dtype)
        ac.Muls(result, tile, 2.0, count)
        outbox.EnQue(result)
        inbox.FreeTensor(tile)
        result = outbox.DeQue()
        shift = cut.per_tile * (bug == "uninitialized" and last)
        ac.DataCopyPad(y[offset], result[shift], burst)  # the store
        outbox.FreeTensor(result)
    if bug == "leftover":
        inbox.AllocTensor(x.dtype)
    if bug == "crash":
        raise LookupError("the kernel's own mistake")


twice = npusim.Operator(
    "twice",
    inputs=("x",),
    outputs=("y",),
    dtypes=(np.float32, np.float16),
    attrs={"bug": npusim.Attr("none", variants=BUGS), "bad_core": 1},
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: 2 * x,
    cases=[(250,)],
)


def _reject_other_ranks(ctx):
    if ctx.inputs["x"].ndim != 3:
        raise npusim.InputError("x needs rank 3")
    return npusim.Spec(0, np.float32)


picky = npusim.Operator(
    "picky",
    inputs=(
        "x",
        "mask",
        npusim.Input("bias", optional=True),
        npusim.Input("more", many=True),
        npusim.Input("sizes", value=True, range=(3, 3)),
    ),
    outputs=("nothing",),
    dtypes=[{"x": dtype, "mask": np.bool_, "sizes": np.int32} for dtype in (np.float32, np.float16)],
    infer=_reject_other_ranks,
    tiling=lambda ctx: npusim.Tiling(1, key=int(ctx.inputs["sizes"].value.flat[0])),
    kernel=lambda *tensors: None,
)
