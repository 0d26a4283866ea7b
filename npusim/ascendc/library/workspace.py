"""A library function's scratch: where it comes from, whether it is enough, and what gets overwritten."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from npusim.ascendc.runtime.tpipe import stack_buffer
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.machine.core import Core
from npusim.machine.memory.local import UbOperand
from npusim.numerics.dtypes import U8, as_dtype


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


def require_dtype(core: Core, name: str, dtype: np.dtype, legal: Sequence[Any], role: str = "") -> None:
    if not legal:
        core.fail("unsupported", f"{core.soc.name} has no {name}")
    if dtype not in legal:
        message = f"{name} does not take {dtype}{role and ' for ' + role} on {core.soc.name}"
        names = ", ".join(as_dtype(each).name for each in legal)
        core.fail("unsupported", f"{message}\nit takes {names}: Cast to one of those")


def require_room(
    core: Core, name: str, scratch: LocalTensor, needed: int, advised: int | None = None, query: str = ""
) -> None:
    """Stop if the function cannot run: on the device it would overrun its scratch, or divide by a chunk of 0."""
    if scratch.nbytes < needed:
        remedy = "leave" if scratch.buffer.kind == "stack" else "give it"
        query = query or f"Get{'Gelu' if 'Gelu' in name else name}MaxMinTmpSize"
        core.fail(
            "ub-overflow",
            f"{name} needs {needed} B of scratch, but {describe(scratch)}\n"
            f"{remedy} at least {max(needed, advised or 0)} B: {query} tells the tiling how much",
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
        if any(share_bytes(operand, clobber) for clobber in clobbers):
            message = f"{name} keeps its intermediate values over its own {role}, in {operand.holder.label}"
            core.report("overlap", f"{message}\ngive it a sharedTmpBuffer that nothing else uses")
            break
    return clobbers


def meet(a: UbOperand, b: UbOperand) -> bool:
    return a.span[0] < b.span[-1] and b.span[0] < a.span[-1]


def share_bytes(a: UbOperand, b: UbOperand) -> bool:
    """`meet`, for operands that may have gaps."""
    return meet(a, b) and (len(a.span) == 2 == len(b.span) or bool(_among(a, [b]).any()))


def outside(core: Core, operand: UbOperand, others: Sequence[UbOperand]) -> list[UbOperand]:
    """The elements of `operand` that none of the others touch: one operand, or none."""
    near = [other for other in others if meet(operand, other)]
    if not near:
        return [operand]
    offsets = (operand.addresses()[~_among(operand, near)] - operand.address) // operand.dtype.itemsize
    where = operand.holder, operand.address, operand.dtype
    return [UbOperand(core, "its source", *where, offsets=offsets, align=1)] if offsets.size else []


def _among(operand: UbOperand, others: Sequence[UbOperand]) -> np.ndarray:
    taken = np.concatenate([_bytes_of(other).ravel() for other in others])
    return np.asarray(np.isin(_bytes_of(operand), taken).any(axis=-1))


def _bytes_of(operand: UbOperand) -> np.ndarray:
    return operand.addresses()[..., None] + np.arange(operand.dtype.itemsize)
