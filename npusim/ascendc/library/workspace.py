"""A library function's scratch: where it comes from, whether it is enough, and what gets overwritten."""

from collections.abc import Iterable, Mapping
from typing import Any

from npusim.ascendc.runtime.tpipe import stack_buffer
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.machine.core import Core
from npusim.machine.memory.local import UbOperand
from npusim.numerics.dtypes import U8


def scratch_tensor(core: Core, name: str, given: Any) -> LocalTensor:
    """The caller's sharedTmpBuffer, or else all of UB that InitBuffer has left."""
    if given is None:
        return LocalTensor.all_of(stack_buffer(core), U8)
    if local(given, f"{name}'s sharedTmpBuffer").dtype != U8:
        message = f"{name}'s sharedTmpBuffer is a tensor of uint8, not {given.dtype}"
        core.report("unsupported", f"{message}\nuse Get(np.uint8) or ReinterpretCast(np.uint8)")
    return given


def describe(scratch: LocalTensor) -> str:
    if scratch.buffer.kind == "stack":
        return f"InitBuffer has left {scratch.nbytes} B of UB"
    return f"its sharedTmpBuffer in {scratch.buffer.label} has {scratch.nbytes} B"


def require_room(core: Core, name: str, scratch: LocalTensor, needed: int, advised: int) -> None:
    """Stop if the function cannot run: on the device it would divide by a chunk of 0 elements."""
    if scratch.nbytes < needed:
        remedy = "leave" if scratch.buffer.kind == "stack" else "give it"
        core.fail(
            "ub-overflow",
            f"{name} needs {needed} B of scratch, but {describe(scratch)}\n"
            f"{remedy} at least {max(needed, advised)} B: Get{name}MaxMinTmpSize tells the tiling how much",
        )


def overwritten(
    core: Core,
    name: str,
    scratch: LocalTensor,
    stretches: Iterable[tuple[int, int]],
    operands: Mapping[str, UbOperand],
) -> list[UbOperand]:
    """The (offset, bytes) stretches of scratch as operands. They must stay clear of the named `operands`."""
    what = f"{name}'s scratch"
    clobbers = [UbOperand(core, what, scratch.buffer, scratch.address + at, U8, n) for at, n in stretches]
    for role, operand in operands.items():
        if any(meet(operand, clobber) for clobber in clobbers):
            message = f"{name} keeps its intermediate values over its own {role}, in {operand.holder.label}"
            core.report("overlap", f"{message}\ngive it a sharedTmpBuffer that nothing else uses")
            break
    return clobbers


def meet(a: UbOperand, b: UbOperand) -> bool:
    return a.span[0] < b.span[-1] and b.span[0] < a.span[-1]
