"""Finds the store that wrote an element of an output, in a run's recording."""

from typing import NamedTuple

import numpy as np

from npusim.findings.sites import DEFINITION, Site, show
from npusim.host.run import Run


class Store(NamedTuple):
    kernel: str
    core: int
    #: Which of that core's stores to the tensor it is, from 0, and its line. None past those recorded.
    tile: int | None
    site: Site | None
    #: The other cores that store to the element too, as with atomics.
    others: int = 0

    def __str__(self) -> str:
        tile = "a tile past those recorded" if self.tile is None else f"tile {self.tile}"
        line = f" ({show(self.site)})" if self.site else ""
        others = f", and by {self.others} other core{'s' * (self.others > 1)}" if self.others else ""
        return f"stored by core {self.core}, {tile}, of {self.kernel}{line}{others}"


def store_of(run: Run, name: str, index: int) -> Store | None:
    """The last store to an element. A chain's output is traced while it is still some kernel's own array."""
    output = run.outputs[name]
    for launch in reversed(run.steps or [run]):
        for split in launch.recording.splits if launch.recording else ():
            array = launch.outputs.get(split.name)
            if split.stores and isinstance(array, np.ndarray) and array.ctypes.data == output.ctypes.data:
                if not (found := list(split.over(index * output.itemsize))):
                    return None
                core, tile = min(found, key=lambda pair: pair[1] is None)
                site = None if tile is None else split.shares[core].site_of(tile)
                # As a definition, it has no waivers, and the findings on two outputs are not folded into one.
                line = site and Site.at(site.file, site.line, call=DEFINITION)
                return Store(launch.name, core, tile, line, len(found) - 1)
    return None
