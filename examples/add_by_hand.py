"""z = x + y, double-buffered with no TPipe and no queues: the flags that queues set for you, spelt out.

npusim run examples/add_by_hand.py --shape 2000000 --report add.html
"""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

SLOTS = (ac.EVENT_ID0, ac.EVENT_ID1)


@dataclass(frozen=True)
class AddTiling:
    totalLength: int
    coreLength: int
    tileLength: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    x = ctx.inputs["x"]
    block = 32 // x.dtype.itemsize
    core_length = max(block, npusim.ceil_align(npusim.ceil_div(x.size, ctx.soc.vector_cores), block))
    tile_length = npusim.floor_align(ctx.soc.ub_size // (3 * len(SLOTS)) // x.dtype.itemsize, block)
    return npusim.Tiling(npusim.ceil_div(x.size, core_length), AddTiling(x.size, core_length, tile_length))


def kernel(
    x: ac.GlobalTensor, y: ac.GlobalTensor, z: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: AddTiling
) -> None:
    T, tile = x.dtype, tiling.tileLength
    start = ac.GetBlockIdx() * tiling.coreLength
    end = min(start + tiling.coreLength, tiling.totalLength)

    # Each tensor holds two tiles. Addresses are in bytes, sizes in elements.
    size = len(SLOTS) * tile
    xLocal = ac.LocalTensor(T, ac.TPosition.VECIN, 0, size)
    yLocal = ac.LocalTensor(T, ac.TPosition.VECIN, size * T.itemsize, size)
    zLocal = ac.LocalTensor(T, ac.TPosition.VECOUT, 2 * size * T.itemsize, size)

    # Both slots start out free.
    for slot in SLOTS:
        ac.SetFlag(ac.HardEvent.V_MTE2, slot)
        ac.SetFlag(ac.HardEvent.MTE3_V, slot)

    for progress, offset in enumerate(range(start, end, tile)):
        slot = SLOTS[progress % len(SLOTS)]
        at, count = slot * tile, min(tile, end - offset)
        params = ac.DataCopyExtParams(1, count * T.itemsize, 0, 0, 0)

        ac.WaitFlag(ac.HardEvent.V_MTE2, slot)  # the Add of two tiles ago has read this slot
        ac.DataCopyPad(xLocal[at], x[offset], params, ac.DataCopyPadExtParams())
        ac.DataCopyPad(yLocal[at], y[offset], params, ac.DataCopyPadExtParams())
        ac.SetFlag(ac.HardEvent.MTE2_V, slot)

        ac.WaitFlag(ac.HardEvent.MTE2_V, slot)  # the inputs have arrived
        ac.WaitFlag(ac.HardEvent.MTE3_V, slot)  # the result of two tiles ago has left
        ac.Add(zLocal[at], xLocal[at], yLocal[at], count)
        ac.SetFlag(ac.HardEvent.V_MTE2, slot)
        ac.SetFlag(ac.HardEvent.V_MTE3, slot)

        ac.WaitFlag(ac.HardEvent.V_MTE3, slot)  # the sum is ready
        ac.DataCopyPad(z[offset], zLocal[at], params)
        ac.SetFlag(ac.HardEvent.MTE3_V, slot)

    # A flag that is left up would survive into the next kernel.
    for slot in SLOTS:
        ac.WaitFlag(ac.HardEvent.V_MTE2, slot)
        ac.WaitFlag(ac.HardEvent.MTE3_V, slot)


add_by_hand = npusim.Operator(
    "add_by_hand",
    inputs=("x", "y"),
    outputs=("z",),
    dtypes=(np.float32, np.float16),
    tiling=tiling,
    kernel=kernel,
    golden=lambda x, y: x + y,
    auto_sync=False,
)
