"""Power, the logarithms, the hyperbolic functions, Sigmoid and Erf.

Each takes `(dst, src)`, then optionally a scratch tensor, then optionally a count.
"""

from typing import Any

from npusim.ascendc.library.call import ScratchOrCount, run
from npusim.ascendc.library.configs import ErfConfig, PowerConfig, TanhConfig
from npusim.ascendc.types.tensors import LocalTensor


def Power(
    dstTensor: LocalTensor,
    src0Tensor: LocalTensor | Any = None,
    src1Tensor: LocalTensor | Any = None,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    src0Scalar: Any = None,
    src1Scalar: Any = None,
    isReuseSource: bool = False,
    config: PowerConfig | None = None,
) -> None:
    """dst = src0 ** src1. Either may be a scalar. Floats go through Exp(src1 * Ln|src0|); integers wrap."""
    base = src0Tensor if src0Scalar is None else src0Scalar
    exponent = src1Tensor if src1Scalar is None else src1Scalar
    if base is None or exponent is None:
        raise TypeError("write Power(dst, base, exponent[, sharedTmpBuffer][, calCount])")
    run("Power", dstTensor, (base, exponent), sharedTmpBuffer, calCount, isReuseSource, config)


def Tanh(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
    config: TanhConfig | None = None,
) -> None:
    """dst = tanh(src). By default this is (e^2x - 1) / (e^2x + 1), which has few right bits near 0."""
    run("Tanh", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource, config)


def Sigmoid(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = 1 / (1 + e^-src). On Ascend 910B a half src is not widened."""
    run("Sigmoid", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Erf(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
    config: ErfConfig | None = None,
) -> None:
    """dst = erf(src)."""
    run("Erf", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource, config)


def Asinh(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = asinh(src), for |src| <= 65504. It has few right bits near 0."""
    run("Asinh", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Acosh(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = acosh(src), for 1 <= src <= 65504."""
    run("Acosh", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Log(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = ln(src), the same as the instruction Ln."""
    run("Log", dstTensor, (srcTensor,), None, calCount, isReuseSource)


def Log2(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = ln(src) / ln(2)."""
    run("Log2", dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Log10(
    dstTensor: LocalTensor,
    srcTensor: LocalTensor,
    calCount: int | None = None,
    *,
    isReuseSource: bool = False,
) -> None:
    """dst = ln(src) / ln(10)."""
    run("Log10", dstTensor, (srcTensor,), None, calCount, isReuseSource)
