"""How AtanGrad is split over cores and tiles."""

from dataclasses import dataclass

import npusim

from ..rounding import ROUND_MODES

#: Upstream aligns to 32 elements, not 32 bytes, whatever the dtype.
ALIGNMENT = 32
DOUBLE_BUFFER_ABOVE = 1024
#: UB is cut into this many float32 arrays, by (element size, BUFFER_MODE).
UB_SHARES = {(4, 0): 4, (4, 1): 7, (2, 0): 7, (2, 1): 10}


@dataclass(frozen=True)
class AtanGradTilingData:
    totalNum: int
    #: Elements a core.
    blockFactor: int
    #: Elements a tile.
    ubFactor: int


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    x = ctx.inputs["x"]
    buffer_mode = int(x.size > DOUBLE_BUFFER_ABOVE)
    per_core = npusim.ceil_align(npusim.ceil_div(x.size, ctx.soc.vector_cores), ALIGNMENT)
    per_tile = npusim.floor_align(ctx.soc.ub_size // 4 // UB_SHARES[x.dtype.itemsize, buffer_mode], ALIGNMENT)
    template = {"T": x.dtype, "BUFFER_MODE": buffer_mode}
    # Upstream has only the default of each of these.
    if ctx.attrs["divide"] == "reciprocal":
        template["RECIPROCAL"] = True
    if not ctx.attrs["upcast"]:
        template["UPCAST"] = False
    if ctx.attrs["round_mode"] != "rint":
        template["ROUND_MODE"] = ROUND_MODES[ctx.attrs["round_mode"]]
    return npusim.Tiling(
        block_dim=npusim.ceil_div(x.size, per_core) if x.size else 0,
        data=AtanGradTilingData(totalNum=x.size, blockFactor=per_core, ubFactor=max(per_tile, ALIGNMENT)),
        template=template,
    )
