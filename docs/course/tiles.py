"""Cuts a tensor of any length into cores and tiles. Lesson 3 explains it, and later lessons use it."""

from collections.abc import Iterator
from dataclasses import dataclass

import npusim
from npusim import ascendc as ac

#: What DataCopyPad puts after a tail in UB is left to the chip.
NO_PAD = ac.DataCopyPadExtParams()


@dataclass(frozen=True)
class Tiles:
    totalLength: int
    coreLength: int
    tileLength: int


def split(ctx: npusim.TilingContext, tile_length: int = 1024) -> npusim.Tiling:
    """On the host: every core gets the same number of tiles, and the last core what is left."""
    length = ctx.inputs["x"].size
    share = max(1, npusim.ceil_div(length, ctx.soc.vector_cores))
    core_length = npusim.ceil_align(share, tile_length)
    return npusim.Tiling(npusim.ceil_div(length, core_length), Tiles(length, core_length, tile_length))


def my_tiles(tiling: Tiles) -> Iterator[tuple[int, int]]:
    """On a core: the offset and the count of each of its tiles, in elements."""
    start = ac.GetBlockIdx() * tiling.coreLength
    end = min(start + tiling.coreLength, tiling.totalLength)
    for offset in range(start, end, tiling.tileLength):
        yield offset, min(tiling.tileLength, end - offset)


def burst(nbytes: int) -> ac.DataCopyExtParams:
    """What DataCopyPad needs to move one stretch of bytes."""
    return ac.DataCopyExtParams(blockCount=1, blockLen=nbytes, srcStride=0, dstStride=0)
