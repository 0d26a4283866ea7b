"""The element-wise activations. A gated one takes the value first, and then its gate."""

from typing import Any

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.library.builder import Builder, Plan, issue_counted
from npusim.ascendc.library.call import ScratchOrCount, run
from npusim.ascendc.library.overloads import with_scratch
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.numerics.dtypes import F16, F32
from npusim.numerics.library.activations import ACTIVATIONS, gelu, swiglu, swish
from npusim.numerics.library.scratch import Scratch


# fmt: off
def Gelu(
    dstLocal: LocalTensor, srcLocal: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    dataSize: int | None = None, *, highPrecision: bool = False, highPerformance: bool = False,
) -> None:
    """Gelu by its tanh formula. float16 is computed in float16, unless highPrecision is set."""
    function = gelu("Gelu", bool(highPrecision), bool(highPerformance))
    run(function, dstLocal, (srcLocal,), sharedTmpBuffer, dataSize, False)


def FasterGelu(
    dstLocal: LocalTensor, srcLocal: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    dataSize: int | None = None, *, highPrecision: bool = False, highPerformance: bool = False,
) -> None:
    """dst = src * sigmoid(1.702 * src)."""
    function = gelu("FasterGelu", bool(highPrecision), bool(highPerformance))
    run(function, dstLocal, (srcLocal,), sharedTmpBuffer, dataSize, False)


def FasterGeluV2(
    dstLocal: LocalTensor, srcLocal: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    dataSize: int | None = None, *, highPrecision: bool = False, highPerformance: bool = False,
) -> None:
    """Gelu with a parabola for erf. Without highPrecision, a float16 0 gives NaN."""
    function = gelu("FasterGeluV2", bool(highPrecision), bool(highPerformance))
    run(function, dstLocal, (srcLocal,), sharedTmpBuffer, dataSize, False)


def Silu(dstLocal: LocalTensor, srcLocal: LocalTensor, dataSize: int, *, isReuseSource: bool = False) -> None:
    """dst = src / (1 + e^-src), in the element type. It works in dst, so dst cannot be src on Ascend 910B."""
    run(ACTIVATIONS["Silu"], dstLocal, (srcLocal,), None, dataSize, False)


def Swish(
    dstLocal: LocalTensor, srcLocal: LocalTensor, dataSize: int, scalarValue: Any, *, isReuseSource: bool = False,
) -> None:
    """dst = src / (1 + e^(-scalarValue * src)), and otherwise as Silu."""
    minus_beta = -element(scalarValue, local(dstLocal, "Swish's dst").dtype)
    issue_counted("Swish", _decode_swish, None, dataSize, dstLocal, srcLocal, scalars=(minus_beta,))


def SwiGLU(
    dstTensor: LocalTensor, srcTensor0: LocalTensor, srcTensor1: LocalTensor, scalarValue: float,
    sharedTmpBuffer: ScratchOrCount = None, calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = src0 * Swish(src1), in float32, where scalarValue is Swish's beta."""
    scratch, count = with_scratch(sharedTmpBuffer, calCount)
    count = local(srcTensor0, "SwiGLU's src0").GetSize() if count is None else count
    issue_counted("SwiGLU", _decode_swiglu, scratch, count, dstTensor, srcTensor0, srcTensor1,
                  scalars=(-element(scalarValue, F32),))


def GeGLU(
    dstTensor: LocalTensor, srcTensor0: LocalTensor, srcTensor1: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None, calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = src0 * Gelu(src1), in float32."""
    run(ACTIVATIONS["GeGLU"], dstTensor, (srcTensor0, srcTensor1), sharedTmpBuffer, calCount, isReuseSource)


def ReGlu(
    dstTensor: LocalTensor, srcTensor0: LocalTensor, srcTensor1: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None, calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = src0 * max(src1, 0), in float32."""
    run(ACTIVATIONS["ReGlu"], dstTensor, (srcTensor0, srcTensor1), sharedTmpBuffer, calCount, isReuseSource)
# fmt: on


def _decode_swish(
    call: Builder, scratch: LocalTensor, count: int, dst: LocalTensor, src: LocalTensor
) -> Plan:
    dtype = call.source_type(dst=dst, src=src)
    result = swish(call.read("src", src, count), call.scalar(dtype))
    call.write("dst", dst, result, never=[] if call.registers else ["src"])
    return call.plan()


def _decode_swiglu(
    call: Builder, scratch: LocalTensor, count: int, dst: LocalTensor, src0: LocalTensor, src1: LocalTensor
) -> Plan:
    dtype = call.source_type(dst=dst, src0=src0, src1=src1)
    result = swiglu(call.read("src0", src0, count), call.read("src1", src1, count), call.scalar(F32))
    call.write("dst", dst, result, never=["src0", "src1"] if dtype == F32 and not call.registers else [])
    if dtype == F16 and not call.registers:
        call.chunks(scratch, Scratch((4, 4, 4), granule=16, packed=True), count)
    return call.plan()
