"""The trigonometric functions and their inverses.

Each takes `(dst, src)`, then optionally a scratch tensor, then optionally a count.
"""

from npusim.ascendc.library.call import ScratchOrCount, run
from npusim.ascendc.library.configs import AtanConfig, CosConfig, SinConfig
from npusim.ascendc.types.tensors import LocalTensor


def Sin(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
    config: SinConfig | None = None,
) -> None:
    """dst = sin(src), for |src| <= 65504. With isReuseSource, a float src serves as scratch and is lost."""
    run("Sin", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource, config)


def Cos(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
    config: CosConfig | None = None,
) -> None:
    """dst = cos(src), for |src| <= 65504. With isReuseSource, a float src serves as scratch and is lost."""
    run("Cos", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource, config)


def Tan(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = tan(src), for |src| < 65504, by a rational function of its own."""
    run("Tan", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Asin(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = asin(src), for |src| <= 1. Its series is good to about four digits."""
    run("Asin", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Acos(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = acos(src), for |src| <= 1, as pi/2 - Asin."""
    run("Acos", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Atan(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
    config: AtanConfig | None = None,
) -> None:
    """dst = atan(src). By default src is first clamped to [-10000, 10000]."""
    run("Atan", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource, config)
