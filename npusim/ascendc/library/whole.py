"""Rounding to whole numbers, and Sign. The result keeps the source's type.

Each takes `(dst, src)`, then optionally a scratch tensor, then optionally a count.
"""

from typing import Any

from npusim.ascendc.library.call import ScratchOrCount, run
from npusim.ascendc.types.integers import uint32_t
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor


def Floor(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = src rounded down. It needs its count."""
    _need_count("Floor", sharedTmpBuffer, calCount)
    run("Floor", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Ceil(
    dstTensor: LocalTensor | Any,
    srcTensor: LocalTensor | Any,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> Any:
    """dst = src rounded up. It needs its count. On two integers, `Ceil(a, b)` is a / b rounded up, in uint32_t."""
    if not isinstance(dstTensor, LocalTensor | GlobalTensor) and sharedTmpBuffer is None and calCount is None:
        a, b = uint32_t(dstTensor), uint32_t(srcTensor)
        return (a + b - 1) // b
    _need_count("Ceil", sharedTmpBuffer, calCount)
    run("Ceil", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)
    return None


def Round(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = src rounded to the nearest whole number, ties to even. It needs its count."""
    _need_count("Round", sharedTmpBuffer, calCount)
    run("Round", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Trunc(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = src rounded towards 0."""
    run("Trunc", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Sign(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = -1, 0 or 1. NaN gives 0."""
    run("Sign", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def _need_count(name: str, sharedTmpBuffer: ScratchOrCount, calCount: int | None) -> None:
    if calCount is None and (sharedTmpBuffer is None or isinstance(sharedTmpBuffer, LocalTensor)):
        raise TypeError(f"{name} has no overload without a count: write {name}(dst, src, calCount)")
