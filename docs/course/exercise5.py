"""Exercise 5: the kernel of lesson 5, with tiles as large as UB allows. It worked until BUFFER_NUM became 2."""

from dataclasses import replace

import numpy as np
from lesson5 import kernel
from tiles import split

import npusim

BUFFER_NUM = 2


def tiling(ctx: npusim.TilingContext) -> npusim.Tiling:
    buffer_bytes = ctx.soc.ub_size // 2
    tile_length = npusim.floor_align(buffer_bytes, 32) // 4
    return replace(split(ctx, tile_length), template={"BUFFER_NUM": BUFFER_NUM})


sigmoid = npusim.Operator(
    "sigmoid",
    inputs=["x"],
    outputs=["y"],
    dtypes=[np.float32],
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: 1 / (1 + np.exp(-x)),
    cases=[(100_000,)],
)
