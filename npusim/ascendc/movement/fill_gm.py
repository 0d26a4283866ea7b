"""Filling GM with one value, through the UB that InitBuffer has left."""

from typing import Any

from npusim.ascendc.decode.arguments import fitted
from npusim.ascendc.movement.copies import DataCopyPad
from npusim.ascendc.runtime.system import MAX_REPEAT_TIMES
from npusim.ascendc.runtime.tpipe import stack_buffer
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.ascendc.vector.convert import Duplicate
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.local import BLOCK
from npusim.machine.ordering.pipes import MTE3, V


def fill_gm(core: Core, name: str, gm: GlobalTensor, size: int, value: Any, most: int) -> None:
    """Store `size` elements, at most `most` bytes at a time."""
    dtype = gm.dtype
    stage = LocalTensor.all_of(stack_buffer(core), dtype)
    chunk = min(stage.nbytes, most) // dtype.itemsize
    if not chunk:
        advice = "call it before InitBuffer, or leave at least 32 B"
        core.fail("ub-overflow", f"{name} stages its value in UB, but InitBuffer has left 0 B\n{advice}")
    Duplicate(stage, value, chunk)
    core.order(V, MTE3, name)
    for start in range(0, size, chunk):
        DataCopyPad(gm[start], stage, (1, min(chunk, size - start) * dtype.itemsize, 0, 0, 0))


def InitOutput(gmWorkspaceAddr: GlobalTensor, size: int, value: Any = 0) -> None:
    """Write `value` to `size` elements of GM, through the UB that InitBuffer has left. It does not wait for
    its stores: order MTE3 before that UB or those bytes are used again, and SyncAll before other cores use them."""
    core = current_core()
    if not isinstance(gmWorkspaceAddr, GlobalTensor):
        raise TypeError(f"InitOutput writes a GlobalTensor, not {gmWorkspaceAddr!r}; Duplicate fills UB")
    if core.auto_sync:  # the header tells the compiler that the call starts on V and ends on MTE3
        core.order(MTE3, V, "MTE3_V (auto-sync)")
    size = fitted(size, 32, "InitOutput's size")
    fill_gm(core, "InitOutput", gmWorkspaceAddr, size, value, MAX_REPEAT_TIMES * BLOCK)
