"""Lesson 2: y = 2x on many cores, a tile at a time."""

from dataclasses import dataclass

import numpy as np

import npusim
from npusim import ascendc as ac

TILE = 1024


@dataclass(frozen=True)
class WholeTiles:
    tiles: int
    tilesPerCore: int


def count_tiles(x: npusim.Spec) -> int:
    if x.size == 0 or x.size % TILE:
        raise npusim.InputError(f"x must be one or more whole tiles of {TILE} elements")
    return x.size // TILE


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    tiles = count_tiles(ctx.inputs["x"])
    per_core = npusim.ceil_div(tiles, ctx.soc.vector_cores)
    return npusim.Tiling(block_dim=npusim.ceil_div(tiles, per_core), data=WholeTiles(tiles, per_core))


def kernel(x: ac.GlobalTensor, y: ac.GlobalTensor, workspace: ac.GlobalTensor, tiling: WholeTiles) -> None:
    pipe = ac.TPipe()
    buf = ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(buf, TILE * 4)
    local = buf.Get(np.float32)

    first = ac.GetBlockIdx() * tiling.tilesPerCore
    for tile in range(first, min(first + tiling.tilesPerCore, tiling.tiles)):
        ac.DataCopy(local, x[tile * TILE], TILE)  # x[k] is x from element k on
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.Muls(local, local, 2.0, TILE)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(y[tile * TILE], local, TILE)
        ac.PipeBarrier(ac.PIPE_ALL)  # the next tile goes into the same buffer


double = npusim.Operator(
    "double",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: 2 * x,
    cases=[(10 * TILE,)],
)
