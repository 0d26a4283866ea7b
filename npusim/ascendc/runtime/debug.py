"""Printing from a kernel, assertions, and waivers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.types.shapes import ShapeInfo
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.findings.log import checked_kind
from npusim.machine.context import current_core, reporter
from npusim.machine.memory.unknown import Unknown

_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)(?:hh|h|ll|l|z)?([diuxXofFeEgGscp%])")


def _formatted(fmt: str, arguments: tuple[Any, ...]) -> str:
    wanted = sum(letter != "%" for _, letter in _CONVERSION.findall(fmt))
    if wanted != len(arguments):
        raise TypeError(f"the format {fmt!r} takes {wanted} values, but {len(arguments)} were given")
    values = iter(arguments)

    def convert(match: re.Match[str]) -> str:
        flags, letter = match.groups()
        if letter == "%":
            return "%"
        value = next(values)
        if isinstance(value, Unknown) or letter in "sp":
            return str(value)
        return f"%{flags}{letter}" % (float(value) if letter in "fFeEgG" else int(value))

    return _CONVERSION.sub(convert, fmt)


def printf(fmt: str, *args: Any) -> None:
    """Print with C's conversions. An undefined value prints as `<undefined>`, and is no fault."""
    print(_formatted(fmt, args), end="")


PRINTF = printf


def DumpTensor(tensor: LocalTensor | GlobalTensor, desc: int, dumpSize: int, shapeInfo: Any = None) -> None:
    """Print the first `dumpSize` elements, labelled with the number `desc`. It counts as no access."""
    core = current_core()
    where = tensor.buffer.label if isinstance(tensor, LocalTensor) else tensor.allocation.label
    print(
        f"DumpTensor: desc={desc}, core={core.index}, {where}, address={tensor.address}, dtype={tensor.dtype}"
    )
    if core.dry:
        print("(a dry run has no values)")
        return
    values = tensor.numpy()[: as_int(dumpSize, "dumpSize")]
    if isinstance(shapeInfo, ShapeInfo):
        shapeInfo = shapeInfo.shape[: shapeInfo.shapeDim]
    if shapeInfo is not None and np.prod(shapeInfo) == values.size:
        values = values.reshape(shapeInfo)
    print(np.array2string(values, separator=", ", threshold=values.size))


def DumpAccChkPoint(tensor: LocalTensor | GlobalTensor, index: int, countOff: int, dumpSize: int) -> None:
    """DumpTensor from element `countOff` on."""
    DumpTensor(tensor[countOff], index, dumpSize)


def Trap() -> None:
    """Stop the core with an `assertion` finding."""
    current_core().fail("assertion", "the kernel called Trap")


def ascendc_assert(expr: Any, fmt: str = "", *args: Any) -> None:
    """Stop the core with an `assertion` finding unless `expr` holds. A dry run passes over one on a value."""
    core = current_core()
    if isinstance(expr, Unknown) and not expr.origin:
        core.report("unchecked", "a dry run has no values, so this assertion was not checked")
    elif not expr:
        core.fail("assertion", _formatted(fmt, args).strip() or "the kernel's assertion failed")


@contextmanager
def allow(kind: str, reason: str) -> Iterator[None]:
    """Waive one kind of finding for the lines inside. It becomes a note that carries the reason."""
    owner = reporter()
    outer = owner.waivers
    owner.waivers = (*outer, (checked_kind(kind), reason))
    try:
        yield
    finally:
        owner.waivers = outer
