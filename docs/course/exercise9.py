"""Exercise 9: y = 2 * x * x, in two loops of one vector function. Make it safe."""

import numpy as np
from tiles import NO_PAD, Tiles, burst, my_tiles, split

import npusim
from npusim import ascendc as ac

Reg = ac.Reg
LANES = ac.GetVecLen() // 4


def twice_the_square(y: ac.ubuf, x: ac.ubuf, total: int) -> None:
    first, second, count = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), total
    for i in range(ac.CeilDivision(total, LANES)):
        mask, count = Reg.UpdateMask(np.float32, count)
        Reg.LoadAlign(first, x + i * LANES)
        Reg.Mul(first, first, first, mask)
        Reg.StoreAlign(y + i * LANES, first, mask)
    count = total
    for i in range(ac.CeilDivision(total, LANES)):
        mask, count = Reg.UpdateMask(np.float32, count)
        Reg.LoadAlign(second, y + i * LANES)
        Reg.Add(second, second, second, mask)
        Reg.StoreAlign(y + i * LANES, second, mask)


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: Tiles) -> None:
    pipe = ac.TPipe()
    inQueue = ac.TQue(ac.TPosition.VECIN, 1)
    outQueue = ac.TQue(ac.TPosition.VECOUT, 1)
    for queue in (inQueue, outQueue):
        pipe.InitBuffer(queue, 2, tiling.tileLength * 4)

    for offset, count in my_tiles(tiling):
        xLocal = inQueue.AllocTensor(np.float32)
        ac.DataCopyPad(xLocal, x[offset], burst(count * 4), NO_PAD)
        inQueue.EnQue(xLocal)

        xLocal = inQueue.DeQue()
        yLocal = outQueue.AllocTensor(np.float32)
        source = ac.ubuf(np.float32, xLocal.GetPhyAddr())
        target = ac.ubuf(np.float32, yLocal.GetPhyAddr())
        ac.asc_vf_call(twice_the_square, target, source, count)
        outQueue.EnQue(yLocal)
        inQueue.FreeTensor(xLocal)

        yLocal = outQueue.DeQue()
        ac.DataCopyPad(y[offset], yLocal, burst(count * 4))
        outQueue.FreeTensor(yLocal)


double_square = npusim.Operator(
    "double_square",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    socs=["ascend950"],
    tiling=split,
    kernel=kernel,
    golden=lambda x: 2 * x * x,
    cases=[(4000,)],
)
