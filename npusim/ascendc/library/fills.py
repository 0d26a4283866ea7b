"""Functions that make data: an arithmetic sequence in UB, and a constant over a stretch of GM."""

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, element, fitted, no_work, within
from npusim.ascendc.decode.lanes import REPEAT
from npusim.ascendc.keywords import lacking
from npusim.ascendc.library import barriers
from npusim.ascendc.library.barriers import Barriers, First
from npusim.ascendc.library.cost import repeats
from npusim.ascendc.library.workspace import require_dtype
from npusim.ascendc.movement.fill_gm import fill_gm
from npusim.ascendc.runtime.system import MAX_REPEAT_TIMES
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.memory.undefined import all_to_all
from npusim.machine.memory.unknown import Unknown
from npusim.machine.ordering.pipes import MTE3, S, V
from npusim.machine.registers import FULL_MASK, Mask
from npusim.numerics.dtypes import is_float
from npusim.numerics.library.catalog import OTHER_DTYPES
from npusim.numerics.library.progression import progression


def Arange(dst: LocalTensor, firstValue: Any, diffValue: Any, count: int) -> None:
    """dst[i] = firstValue + i * diffValue. The step is added again and again, so floats can drift.

    On Ascend 910B more than one block of elements is filled up to a whole block, and the mask is changed.
    """
    core, dtype = current_core(), local(dst, "Arange's dst").dtype
    require_dtype(core, "Arange", dtype, OTHER_DTYPES["Arange"][core.soc.register_based])
    count = as_int(count, "Arange's count")
    if not within(core, count, 0, 2**31 - 1, "Arange's count"):
        core.stop()
    if not count:
        no_work(core, "Arange", "a count of 0", vector=False)
        return
    scalars = element(firstValue, dtype), element(diffValue, dtype)
    if not isinstance(scalars[1], Unknown) and scalars[1] < 0:
        message = (
            f"Arange with diffValue = {scalars[1]}: it works, but the vendor's debug build aborts below 0"
        )
        core.report("portability", message)
    if core.soc.register_based:
        core.execute(
            _sequence(core, dst, count, V, [(Cost("Add", dtype, repeats(count, dtype)), 1)]), scalars
        )
    else:
        _arange_by_blocks(core, dst, count, scalars)


def _arange_by_blocks(core: Core, dst: LocalTensor, count: int, scalars: tuple[Any, Any]) -> None:
    """The scalar unit writes one block. Adds then makes each block of a repeat, and each further repeat."""
    block, repeat = BLOCK // dst.dtype.itemsize, REPEAT // dst.dtype.itemsize
    if count <= block:
        core.order(V, S, "Arange")
    core.execute(_sequence(core, dst, min(count, block), S, []), scalars)
    core.order(S, V, "Arange")
    if count > block:
        blocks = -(-count // block)
        additions = min(blocks, 8) - 1 + repeats(count, dst.dtype) - 1
        steps = [(Cost("Adds", dst.dtype, 1), additions)]
        rest = _sequence(core, dst, blocks * block, V, steps)
        barriers.execute(core, rest, Barriers(First.AT_THE_START), *scalars)
        lanes = block if count <= repeat else -(-(count % repeat) // block) * block
        core.registers.mask = Mask(False, (1 << lanes) - 1) if lanes else FULL_MASK


def _sequence(
    core: Core, dst: LocalTensor, count: int, pipe: int, steps: list[tuple[Cost, int]]
) -> Instruction:
    rules, dtype = core.rules, dst.dtype
    return Instruction(
        "Arange",
        pipe,
        [],
        [UbOperand(core, "Arange's dst", dst.buffer, dst.address, dtype, count)],
        lambda first, difference, out: progression(first, difference, rules, out),
        Cost("library", dtype, repeats(count, dtype), tuple(steps)) if pipe == V else Cost("scalar"),
        flow=all_to_all,
        exact=_exact_sequence if is_float(dtype) else None,
    )


def _exact_sequence(first: Any, difference: Any, out: np.ndarray) -> None:
    out[...] = first + difference * np.arange(out.size, dtype=np.float64)


@lacking("the cube unit's Fill", "initConstValueParams")
def Fill(gmWorkspaceAddr: GlobalTensor, size: int, value: Any) -> None:
    """Write `value` to `size` elements of GM, through the UB that InitBuffer has left.

    It does not wait for its stores. Before that UB is used again, wait for MTE3; before other cores read, SyncAll.
    """
    core = current_core()
    if not isinstance(gmWorkspaceAddr, GlobalTensor):
        raise TypeError(f"Fill writes a GlobalTensor, not {gmWorkspaceAddr!r}; Duplicate fills UB")
    dtype, size = gmWorkspaceAddr.dtype, fitted(size, 64, "Fill's size")
    require_dtype(core, "Fill", dtype, OTHER_DTYPES["Fill"][core.soc.register_based])
    fill_gm(core, "Fill", gmWorkspaceAddr, size, value, MAX_REPEAT_TIMES * REPEAT)
    core.barrier(MTE3)


ArithProgression = Arange
InitGlobalMemory = Fill
