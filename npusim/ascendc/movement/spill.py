"""The SPM buffer: a stretch of GM to which a TPipe spills tensors, with the events that the copies need."""

from __future__ import annotations

from typing import Any, NamedTuple

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.movement.copies import DataCopy
from npusim.ascendc.types.shapes import GetShapeSize
from npusim.ascendc.types.structs import DataCopyParams
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.machine.core import Core
from npusim.machine.memory.local import BLOCK
from npusim.machine.ordering.pipes import MTE2, MTE3, V


class Spm(NamedTuple):
    workspace: GlobalTensor
    size: int


def spill(core: Core, spm: Spm | None, tensor: LocalTensor, extent: Any, offset: int, writing: bool) -> None:
    """WriteSpmBuffer or ReadSpmBuffer. `offset` counts elements, as in the vendor's source; its manual says bytes."""
    name = "WriteSpmBuffer" if writing else "ReadSpmBuffer"
    if spm is None:
        core.fail("out-of-bounds", f"{name} has no SPM buffer\ncall InitSpmBuffer first")
    size = local(tensor, f"{name}'s tensor").dtype.itemsize
    place = spm.workspace.ReinterpretCast(tensor.dtype)[as_int(offset, f"{name}'s offset")]
    if isinstance(extent, DataCopyParams | tuple | list):
        count, length, *gaps = DataCopyParams.of(extent).values
        reach = (count * length + (count - 1) * gaps[writing]) * BLOCK
    else:
        extent = as_int(extent, f"{name}'s size") or GetShapeSize(tensor.GetShapeInfo())
        reach = extent * size // BLOCK * BLOCK
    if (end := place.address - spm.workspace.address + reach) > spm.size:
        message = f"{name} reaches byte {end} of an SPM buffer of {spm.size} B"
        core.report("out-of-bounds", f"{message}\nits offset and size count elements")
    pipe, other = (MTE3, MTE2) if writing else (MTE2, MTE3)
    for earlier in (V, MTE2) if writing else (V,):
        core.order(earlier, pipe, name)
    DataCopy(*((place, tensor) if writing else (tensor, place)), extent)
    for later in (other, V):
        core.order(pipe, later, name)
