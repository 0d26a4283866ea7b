"""How Tan is split over cores and tiles."""

from dataclasses import dataclass

import numpy as np

import npusim

from ..rounding import ROUND_MODES

#: Upstream aligns to 32 elements, not 32 bytes, whatever the dtype.
ALIGNMENT = 32
KEY_FLOAT32, KEY_FLOAT16 = 0, 1
#: UB is cut into this many float32 arrays. None is set aside for the scratch of Sin and Cos.
UB_SHARES = {KEY_FLOAT32: 6, KEY_FLOAT16: 4}


@dataclass(frozen=True)
class TanTilingData:
    totalNum: int
    #: Elements a core.
    blockFactor: int
    #: Elements a tile.
    ubFactor: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    x = ctx.inputs["x"]
    if x.size == 0:
        return npusim.Tiling(block_dim=1, data=TanTilingData(0, 0, 0), key=KEY_FLOAT32)
    key = KEY_FLOAT32 if x.dtype == np.float32 else KEY_FLOAT16
    per_core = npusim.ceil_div(x.size, ctx.soc.vector_cores)
    per_tile = npusim.floor_align(ctx.soc.ub_size // 4 // UB_SHARES[key], ALIGNMENT)
    round_mode = ctx.attrs["round_mode"]
    return npusim.Tiling(
        block_dim=npusim.ceil_div(x.size, per_core),
        data=TanTilingData(totalNum=x.size, blockFactor=per_core, ubFactor=per_tile),
        key=key,
        template={} if round_mode == "round" else {"ROUND_MODE": ROUND_MODES[round_mode]},
    )
