"""Exercise 2: the kernel of lesson 2 with another tiling. It works for 96 tiles. Make it work for any number."""

import numpy as np
from lesson2 import TILE, WholeTiles, count_tiles, kernel

import npusim


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    tiles = count_tiles(ctx.inputs["x"])
    cores = min(tiles, ctx.soc.vector_cores)
    per_core = tiles // cores
    return npusim.Tiling(block_dim=cores, data=WholeTiles(tiles, per_core))


double = npusim.Operator(
    "double",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: 2 * x,
    cases=[(96 * TILE,)],
)
