"""Lesson 9: y = x * x - 1 on float16 tensors again, with memory-based calls or with registers."""

from dataclasses import replace

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac

Reg = ac.Reg
LANES = ac.GetVecLen() // 4
WIDEN = Reg.CastTrait(Reg.RegLayout.ZERO)
NARROW = Reg.CastTrait(Reg.RegLayout.ZERO, roundMode=ac.RoundMode.CAST_RINT)


def in_memory(y: ac.LocalTensor, x: ac.LocalTensor, wide: ac.LocalTensor, count: int) -> None:
    ac.Cast(wide, x, ac.RoundMode.CAST_NONE, count)
    ac.Mul(wide, wide, wide, count)
    ac.Adds(wide, wide, -1.0, count)
    ac.Cast(y, wide, ac.RoundMode.CAST_RINT, count)


def in_registers(y: ac.ubuf, x: ac.ubuf, count: int) -> None:
    half, wide = Reg.RegTensor(np.float16), Reg.RegTensor(np.float32)
    for i in range(ac.CeilDivision(count, LANES)):
        mask, count = Reg.UpdateMask(np.float32, count)
        Reg.LoadAlign(half, x + i * LANES, dist=Reg.LoadDist.DIST_UNPACK_B16)
        Reg.Cast(wide, half, mask, trait=WIDEN)
        Reg.Mul(wide, wide, wide, mask)
        Reg.Adds(wide, wide, -1.0, mask)
        Reg.Cast(half, wide, mask, trait=NARROW)
        Reg.StoreAlign(y + i * LANES, half, mask, dist=Reg.StoreDist.DIST_PACK_B32)


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    return replace(split(ctx, 8192), template={"REGISTERS": ctx.attrs["registers"]})


def kernel(
    x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles, REGISTERS: bool
) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    wideBuf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(inQueue, 2, tiling.tileLength * 2)
    pipe.InitBuffer(outQueue, 2, tiling.tileLength * 2)
    if not REGISTERS:
        pipe.InitBuffer(wideBuf, tiling.tileLength * 4)

    for offset, count in my_tiles(tiling):
        xLocal = inQueue.AllocTensor(np.float16)
        ac.DataCopyPad(xLocal, x[offset], burst(count * 2), NO_PAD)
        inQueue.EnQue(xLocal)

        xLocal = inQueue.DeQue()
        yLocal = outQueue.AllocTensor(np.float16)
        if REGISTERS:
            source = ac.ubuf(np.float16, xLocal.GetPhyAddr())
            target = ac.ubuf(np.float16, yLocal.GetPhyAddr())
            ac.asc_vf_call(in_registers, target, source, count)
        else:
            in_memory(yLocal, xLocal, wideBuf.Get(np.float32), count)
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[offset], yLocal, burst(count * 2))
        outQueue.FreeTensor(yLocal)


square_less_one = npusim.Operator(
    "square_less_one",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float16],
    socs=["ascend950"],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: x * x - 1,
    cases=[(1_000_000,)],
    attrs={"registers": npusim.Attr(True, variants=(True, False))},
)
