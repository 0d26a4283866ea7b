"""The hyperbolic functions, Erfc, SinCos, the remainders, Rint, Xor, and the library's forms of Exp and Axpy."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from npusim.ascendc.decode.arguments import as_int, element, within
from npusim.ascendc.library.builder import Builder, Plan, issue_counted
from npusim.ascendc.library.call import ScratchOrCount, run
from npusim.ascendc.library.overloads import Record, leading, with_scratch
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.machine.context import current_core
from npusim.numerics.dtypes import F16, F32
from npusim.numerics.library import full_range
from npusim.numerics.library.elementary import ELEMENTARY, FMOD_ROUNDS, fmod_by_rounds, taylor_exp
from npusim.numerics.library.scratch import BLOCK_BYTES, align, floats

FMOD_ITERATION_NUM_MAX = FMOD_ROUNDS


class FmodAlgo(Enum):
    NORMAL = 0
    ITERATION_COMPENSATION = 1


@dataclass(unsafe_hash=True)
class FmodConfig(Record):
    algo: FmodAlgo = FmodAlgo.NORMAL
    #: Each round is good for 24 more bits of the quotient.
    iterationNum: int = FMOD_ROUNDS


@dataclass(unsafe_hash=True)
class RintConfig(Record):
    isReuseSource: bool = False


@dataclass(unsafe_hash=True)
class SinCosConfig(Record):
    isReuseSource: bool = False


# fmt: off
def Sinh(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = sinh(src), as a difference of powers, so few bits are right near 0."""
    run(ELEMENTARY["Sinh"], dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Cosh(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = cosh(src)."""
    run(ELEMENTARY["Cosh"], dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Atanh(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = atanh(src), for 0.001 < |src| < 0.99."""
    run(ELEMENTARY["Atanh"], dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Erfc(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = erfc(src), on src clamped to [-10, 10]."""
    run(ELEMENTARY["Erfc"], dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Frac(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = src - trunc(src)."""
    run(ELEMENTARY["Frac"], dstTensor, (srcTensor,), sharedTmpBuffer, calCount, isReuseSource)


def Xor(
    dstTensor: LocalTensor, src0Tensor: LocalTensor, src1Tensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None, calCount: int | None = None, *, isReuseSource: bool = False,
) -> None:
    """dst = src0 ^ src1, on 16-bit integers."""
    run(ELEMENTARY["Xor"], dstTensor, (src0Tensor, src1Tensor), sharedTmpBuffer, calCount, isReuseSource)


def Fmod(
    dstTensor: LocalTensor, src0Tensor: LocalTensor, src1Tensor: LocalTensor,
    sharedTmpBuffer: ScratchOrCount = None, calCount: int | None = None, *, isReuseSource: bool = False,
    config: FmodConfig | None = None,
) -> None:
    """dst = src0 - trunc(src0 / src1) * src1. Only ITERATION_COMPENSATION is right for a large quotient."""
    core, function, chosen = current_core(), ELEMENTARY["Fmod"], FmodConfig.of(config)
    if config is not None and not core.soc.register_based:
        core.fail("unsupported", f"Fmod takes no config on {core.soc.name}, which has only one algorithm")
    if chosen.algo is FmodAlgo.ITERATION_COMPENSATION:
        if not within(core, chosen.iterationNum, 1, FMOD_ROUNDS, "Fmod's iterationNum"):
            core.stop()
        function = fmod_by_rounds(chosen.iterationNum)
    run(function, dstTensor, (src0Tensor, src1Tensor), sharedTmpBuffer, calCount, isReuseSource)


def Rint(
    dst: LocalTensor, src: LocalTensor, sharedTmpBuffer: ScratchOrCount = None, count: int | None = None, *,
    config: RintConfig | None = None,
) -> None:
    """dst = the nearest whole number, with ties to even. Ascend 950 only."""
    run(ELEMENTARY["Rint"], dst, (src,), sharedTmpBuffer, count, False)


def SinCos(
    dst0: LocalTensor, dst1: LocalTensor, src: LocalTensor, sharedTmpBuffer: ScratchOrCount = None,
    count: int | None = None, *, config: SinCosConfig | None = None,
) -> None:
    """dst0 = sin(src) and dst1 = cos(src), for any finite src, as RADIAN_REDUCTION gives them. Ascend 950 only."""
    scratch, count = with_scratch(sharedTmpBuffer, count)
    issue_counted("SinCos", _decode_sincos, scratch, count, dst0, dst1, src)
# fmt: on


def _decode_sincos(
    call: Builder, scratch: LocalTensor, count: int, sine: LocalTensor, cosine: LocalTensor, src: LocalTensor
) -> Plan:
    dtype = call.source_type(dst0=sine, dst1=cosine, src=src)
    results = full_range.sin_cos(call.alu, call.read("src", src, count))
    for role, tensor, result in zip(("dst0", "dst1"), (sine, cosine), results, strict=True):
        call.write(role, tensor, result)
    call.scratch(scratch, 8 * align(count, 32) + (BLOCK_BYTES if dtype == F32 else 0))
    return call.plan()


def exp_by_series(arguments: tuple[Any, ...], reuse: bool) -> None:
    """`(taylorExpandLevel, dst, src[, sharedTmpBuffer], calCount)`. Level 0 is the basic instruction."""
    template, operands = leading(tuple(given for given in arguments if given is not None))
    usage = "write Exp(taylorExpandLevel, dst, src[, sharedTmpBuffer], calCount)"
    if len(operands) == 4 and not template:
        current_core().fail(
            "unsupported", f"Exp with a sharedTmpBuffer needs the length of its series\n{usage}"
        )
    if len(operands) not in (3, 4) or len(template) != 1:
        raise TypeError(usage)
    level = as_int(template[0], "taylorExpandLevel")
    if not within(current_core(), level, 0, 255, "Exp's taylorExpandLevel"):
        current_core().stop()
    scratch = operands[2] if len(operands) == 4 else None
    run(taylor_exp(level), operands[0], (operands[1],), scratch, operands[-1], reuse)


def axpy_in_float(dst: LocalTensor, src: LocalTensor, scalar: Any, scratch: LocalTensor, count: Any) -> None:
    """`(dst, src, scalarValue, sharedTmpBuffer, calCount)`. The memory function computes float16 in float32."""
    scalars = (element(scalar, local(src, "Axpy's src").dtype),)
    issue_counted("Axpy", _decode_axpy, scratch, count, dst, src, scalars=scalars)


def _decode_axpy(call: Builder, scratch: LocalTensor, count: int, dst: LocalTensor, src: LocalTensor) -> Plan:
    narrow = call.source_type(src=src)
    legal = tuple(dict.fromkeys((narrow, F32)))
    dtype = call.takes(legal, legal, dst=dst)
    through = dtype if call.registers else F32
    terms = call.read("src", src, count), call.scalar(narrow), call.read("dst", dst, count)
    x, factor, old = (term.cast(through) for term in terms)
    widened = narrow == F16 and not call.registers
    result = x * factor + old if widened else call.alu.multiply_add(x, factor, old)
    call.write("dst", dst, result.cast(dtype), never=["src"] if dtype != narrow else [])
    if widened:
        call.chunks(scratch, floats(2 if dtype == F16 else 1), count)
    return call.plan()
