"""The instructions of ascend950 that have two destinations."""

from __future__ import annotations

from typing import Any

import numpy as np

from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.decode.lanes import Lanes, select_lanes
from npusim.ascendc.types.tensors import LocalTensor
from npusim.ascendc.vector.common import Arrays, Values, check_apart, check_order, common_type, elements
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.undefined import mark
from npusim.machine.ordering.pipes import V
from npusim.numerics.compound import long_product


def _interleave(first: np.ndarray, second: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    low[...], high[...] = np.stack([first, second], axis=1).reshape(2, -1)


def _deinterleave(*operands: np.ndarray) -> None:
    *sources, even, odd = operands
    even[...], odd[...] = np.concatenate(sources).reshape(-1, 2).T


def _to_both(taints: Arrays, values: Values, results: Arrays) -> None:
    for result in results:
        mark(result, (taints[0] | taints[1]) != 0)


def _issue(name: str, count: Any, *tensors: LocalTensor) -> None:
    core = current_core()
    lanes = select_lanes(core, name, common_type(core, name, True, *tensors).itemsize, count, None)
    if lanes is not None:
        core.execute(decoded(core, _decode, name, lanes, *tensors))


def _decode(core: Core, name: str, lanes: Lanes, *tensors: LocalTensor) -> Instruction:
    count, sources = lanes.total, tensors[2:]
    if count % 2 and name != "Mull":
        core.fail("out-of-range", f"{name} needs an even count, not {count}")
    writes = [elements(core, f"{name}'s dst{i}", tensors[i], count * len(sources) // 2) for i in (0, 1)]
    reads = [elements(core, f"{name}'s src{i}", tensor, count) for i, tensor in enumerate(sources)]
    check_apart(core, name, *writes)
    cost = Cost(name, tensors[0].dtype, 2 * lanes.repeats)
    repeat = lanes.positions()[0]
    for out in writes:
        for source in reads:
            if name == "Mull":
                check_order(core, name, out, repeat, source, repeat)
            else:
                check_apart(core, name, out, source)
    if name == "Mull":
        return Instruction(name, V, reads, writes, long_product, cost, flow=_to_both)
    return Instruction(
        name, V, reads, writes, _interleave if name == "Interleave" else _deinterleave, cost, moves=True
    )


def Interleave(
    dst0: LocalTensor, dst1: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int
) -> None:
    """src0[0], src1[0], src0[1], src1[1] and so on: the first `count` go to dst0, the rest to dst1."""
    _issue("Interleave", count, dst0, dst1, src0, src1)


def DeInterleave(
    dst0: LocalTensor,
    dst1: LocalTensor,
    src0: Any = None,
    src1: Any = None,
    count: int | None = None,
    *,
    src: LocalTensor | None = None,
    srcCount: Any = None,
) -> None:
    """The even elements of src0 and then src1 go to dst0, the odd ones to dst1. `(dst0, dst1, src, srcCount)`
    splits one source."""
    if isinstance(src1, LocalTensor):
        _issue("DeInterleave", count, dst0, dst1, src0, src1)
    else:
        _issue(
            "DeInterleave", src1 if srcCount is None else srcCount, dst0, dst1, src0 if src is None else src
        )


def Mull(dst0: LocalTensor, dst1: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: int) -> None:
    """The 64-bit products of src0 and src1: the low halves go to dst0, the high halves to dst1."""
    _issue("Mull", count, dst0, dst1, src0, src1)
