"""Broadcast: repeat a tensor along its axes of length 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, fitted, no_work, within
from npusim.ascendc.decode.cache import decoded
from npusim.ascendc.keywords import by_position
from npusim.ascendc.library import barriers, workspace
from npusim.ascendc.library.barriers import Barriers, First
from npusim.ascendc.library.cost import repeats
from npusim.ascendc.library.workspace import require_dtype
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor, local
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.instruction import Cost, Instruction
from npusim.machine.memory.local import BLOCK, UbOperand
from npusim.machine.ordering.pipes import S, V
from npusim.machine.registers import FULL_MASK
from npusim.numerics.dtypes import F16, as_dtype
from npusim.numerics.library.advice import broadcast_advice
from npusim.numerics.library.catalog import OTHER_DTYPES

Shape = tuple[int, ...]
_USAGE = "write Broadcast(dtype, dim, axis, dst, src, dstShape, srcShape[, sharedTmpBuffer])"
#: The manual's names for each of Broadcast's arguments.
_OPERANDS = (
    ("dstLocal", "dst"),
    ("srcLocal", "src"),
    ("dstShape",),
    ("srcShape",),
    ("sharedTmpBuffer", "tiling"),
)


@dataclass
class BroadcastTiling:
    """What GetBroadcastTilingInfo works out, for the Broadcast of any rank."""

    dstShape: Shape = ()
    srcShape: Shape = ()


@by_position("[constRank] [constDstShape] [constSrcShape]")
def GetBroadcastTilingInfo(
    dtype: Any,
    rank: int,
    dstShape: Sequence[int],
    srcShape: Sequence[int],
    srcInnerPad: bool,
    tiling: BroadcastTiling,
) -> None:
    """Fill `tiling` for shapes of 1 to 9 dimensions. Ascend 950 only."""
    core, rank = current_core(), as_int(rank, "rank")
    if not core.soc.register_based:
        core.fail("unsupported", f"{core.soc.name} has no Broadcast of any rank\n{_USAGE}")
    if srcInnerPad:
        core.fail("unsupported", "GetBroadcastTilingInfo takes only srcInnerPad = False")
    if not within(core, rank, 1, 9, "Broadcast's rank"):
        core.stop()
    tiling.dstShape, tiling.srcShape = _shapes(core, rank, dstShape, srcShape)


@by_position("[constRank] [constDstShape] [constSrcShape] [constSrcInnerPad]")
def Broadcast(*arguments: Any, isReuseSource: bool = False, **named: Any) -> None:
    """`([dtype,] dim, axis, dst, src, dstShape, srcShape[, sharedTmpBuffer])`: repeat src along `axis`.

    That form takes 1 or 2 dimensions. Both tensors lie in rows without gaps. On Ascend 950,
    `Broadcast(dst, src, dstShape, srcShape, tiling)` takes what GetBroadcastTilingInfo made.
    """
    core = current_core()
    tensors = (i for i, given in enumerate(arguments) if isinstance(given, LocalTensor | GlobalTensor))
    first = next(tensors, len(arguments))
    template, operands = arguments[:first], list(arguments[first:])
    for place, names in enumerate(_OPERANDS):
        if len(operands) == place:
            operands += [named.pop(name) for name in names if name in named][:1]
    if named or len(operands) not in (4, 5):
        raise TypeError(_USAGE)
    dst, src, dstShape, srcShape = operands[:4]
    last = operands[4] if len(operands) == 5 else None
    dtypes = {local(dst, "Broadcast's dst").dtype, local(src, "Broadcast's src").dtype}
    if isinstance(last, BroadcastTiling):
        shapes = _shapes(core, len(last.dstShape), dstShape, srcShape)
        if not last.dstShape or shapes != (last.dstShape, last.srcShape):
            core.fail(
                "out-of-range", "Broadcast's tiling was not made for its shapes\ncall GetBroadcastTilingInfo"
            )
        axis, last = 0, None
    elif len(template) in (2, 3):
        dim, axis = as_int(template[-2], "dim"), as_int(template[-1], "axis")
        dtypes |= set(map(as_dtype, template[:-2]))
        if not (within(core, dim, 1, 2, "Broadcast's dim") and within(core, axis, 0, 1, "Broadcast's axis")):
            core.stop()
        shapes = _shapes(core, dim, dstShape, srcShape)
    else:
        raise TypeError(_USAGE)
    if len(dtypes) > 1:
        core.fail(
            "unsupported", f"Broadcast among {' and '.join(sorted(map(str, dtypes)))}: the types must agree"
        )
    _run(core, dst, src, *shapes, axis, last)


BroadCast = Broadcast


def _shapes(core: Core, rank: int, dstShape: Sequence[int], srcShape: Sequence[int]) -> tuple[Shape, Shape]:
    if min(len(dstShape), len(srcShape)) < rank:
        raise TypeError(
            f"Broadcast in {rank} dimensions needs shapes of {rank}, not {dstShape} and {srcShape}"
        )
    target, source = (
        tuple(fitted(length, 32, "a length of Broadcast's shapes") for length in shape[:rank])
        for shape in (dstShape, srcShape)
    )
    if any(have not in (1, want) for have, want in zip(source, target, strict=True)):
        advice = "dstShape comes first, and each length of srcShape is 1 or that of dstShape"
        core.fail("out-of-range", f"Broadcast cannot make shape {target} from {source}\n{advice}")
    return target, source


def _run(
    core: Core, dst: LocalTensor, src: LocalTensor, target: Shape, source: Shape, axis: int, tmp: Any
) -> None:
    if not core.soc.register_based:
        core.registers.mask = FULL_MASK
    if not math.prod(target):
        no_work(core, "Broadcast", f"the shape {target}")
        return
    scratch = workspace.scratch_tensor(core, "Broadcast", tmp)
    instruction = decoded(core, _decode, dst, src, target, source, axis, scratch)
    first = First.AT_THE_START if source[0] < target[0] else First.AFTER_READING
    if not core.soc.register_based and math.prod(source) == 1 < math.prod(target):
        core.order(V, S, "Broadcast")  # the scalar unit fetches the one element
    barriers.execute(
        core,
        instruction,
        Barriers(first),
    )


def _decode(
    core: Core,
    dst: LocalTensor,
    src: LocalTensor,
    target: Shape,
    source: Shape,
    axis: int,
    scratch: LocalTensor,
) -> Instruction:
    dtype = dst.dtype
    require_dtype(core, "Broadcast", dtype, OTHER_DTYPES["Broadcast"][core.soc.register_based])
    out, read = (
        UbOperand(core, f"Broadcast's {role}", tensor.buffer, tensor.address, dtype, math.prod(shape))
        for role, tensor, shape in (("dst", dst, target), ("src", src, source))
    )
    _judge_overlap(core, out, read)
    steps, clobbers = [(Cost("Copy", dtype, repeats(out.shape[0], dtype)), 1)], []
    if not core.soc.register_based:
        _check_form(core, dtype, target, source, axis)
        most, least = broadcast_advice(source, target, dtype.itemsize)
        workspace.require_room(core, "BroadCast", scratch, least, least)
        stretches = [(0, min(most, scratch.nbytes))] if most else []
        clobbers = workspace.overwritten(core, "Broadcast", scratch, stretches, {"dst": out, "src": read})
        steps = _memory_steps(dtype, target, source, scratch.nbytes // max(least, 1))

    def spread(elements: np.ndarray, result: np.ndarray) -> None:
        result.reshape(target)[...] = elements.reshape(source)

    cost = Cost("library", dtype, repeats(out.shape[0], dtype), tuple(steps))
    return Instruction("Broadcast", V, [read], [out], spread, cost, moves=True, clobbers=clobbers)


def _judge_overlap(core: Core, out: UbOperand, read: UbOperand) -> None:
    if workspace.meet(out, read):
        where = f"Broadcast's dst and src overlap in {read.holder.label}"
        if read.shape == (1,) or out.span == read.span:
            core.report("portability", f"{where}: the result is right, but the manual forbids it")
        else:
            core.report(
                "overlap", f"{where}: it may overwrite what it has yet to read\nuse another buffer for dst"
            )


def _check_form(core: Core, dtype: np.dtype, target: Shape, source: Shape, axis: int) -> None:
    """The memory function goes by `axis`, not by the shapes, and repeats a row in whole blocks."""
    if dtype.name not in ("int8", "uint8", "float16", "float32"):
        message = (
            f"Broadcast of {dtype} only moves bits, but the manual lists just int8, uint8, half and float"
        )
        core.report("portability", f"{message} for {core.soc.name}, and the vendor's debug build aborts")
    if math.prod(source) in (1, math.prod(target)):
        return
    if source[axis] != 1:
        message = (
            f"Broadcast's axis is {axis}, but from {source} to {target} it is axis {1 - axis} that grows"
        )
        core.fail("out-of-range", message)
    row = target[1] * max(dtype.itemsize, 2)
    if axis == 0 and row % BLOCK:
        core.report(
            "misaligned",
            f"Broadcast along axis 0 copies whole {BLOCK} B blocks, but a row of {target[1]} elements is {row} B\n"
            "pad the rows",
        )


def _memory_steps(dtype: np.dtype, target: Shape, source: Shape, groups: int) -> list[tuple[Cost, int]]:
    """The basic instructions, when the scratch holds `groups` times its minimum."""
    count, moved = math.prod(target), F16 if dtype.itemsize == 1 else dtype
    steps = [(Cost("Cast", F16, repeats(n, F16)), 1) for n in (math.prod(source), count) if moved != dtype]
    if math.prod(source) in (1, count):
        return [*steps, (Cost("Copy", moved, repeats(count, moved)), 1)]
    rows, columns = target
    per_block = BLOCK // moved.itemsize
    if source[0] == 1:
        return [*steps, (Cost("Or", moved, -(-columns // per_block)), -(-rows // 8))]
    height = min(rows, groups * per_block)
    units = ("Copy", "GatherMask") if columns % per_block else ("Copy",)
    one_pass = [Cost("Brcb", moved, -(-height // 8))]
    one_pass += [Cost(unit, moved, height * repeats(columns, moved)) for unit in units]
    return steps + [(cost, -(-rows // height)) for cost in one_pass]
