"""Welford's online mean and variance: each lane takes samples one by one, and the lanes are merged at the end."""

from dataclasses import replace
from typing import Any

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.library.barriers import Barriers, First
from npusim.ascendc.library.builder import Builder, Plan, issue
from npusim.ascendc.library.norm_tiling import (
    WelfordFinalizeConfig,
    WelfordFinalizePara,
    WelfordUpdateConfig,
    WelfordUpdateParam,
    welford_arrays,
)
from npusim.ascendc.library.overloads import needed, sort_out, with_scratch
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.tensors import LocalTensor
from npusim.numerics.dtypes import F32
from npusim.numerics.library import norms
from npusim.numerics.library.alu import I32
from npusim.numerics.library.rows import LANES, floor_power, join
from npusim.numerics.library.scratch import BLOCK_BYTES, Scratch, align, ceil_div


# fmt: off
def WelfordUpdate(
    outputMean: LocalTensor, outputVariance: LocalTensor, inputMean: LocalTensor, inputVariance: LocalTensor,
    inputX: LocalTensor, sharedTmpBuffer: Any = None, para: Any = None, *, isReuseSource: bool = False,
    config: WelfordUpdateConfig | None = None,
) -> None:
    """Add a sample to each lane's mean and to its sum of squared deviations, which the vendor calls a variance."""
    scratch, para = with_scratch(sharedTmpBuffer, para)
    para, copies = WelfordUpdateParam.of(needed(para, "WelfordUpdate's para")), WelfordUpdateConfig.of(config).isInplace
    issue("WelfordUpdate", _decode_update, scratch, outputMean, outputVariance, inputMean, inputVariance, inputX,
          replace(para, nRec=0.0), copies, bool(isReuseSource), scalars=(element(para.nRec, F32),))


def WelfordFinalize(
    outputMean: LocalTensor, outputVariance: LocalTensor, inputMean: LocalTensor, inputVariance: LocalTensor,
    counts: Any = None, sharedTmpBuffer: Any = None, para: Any = None, *, isReuseSource: bool = False,
    config: WelfordFinalizeConfig | None = None,
) -> None:
    """Merge WelfordUpdate's lanes into one mean and one variance. `counts`, of int32, and the scratch are optional."""
    given = outputMean, outputVariance, inputMean, inputVariance, counts, sharedTmpBuffer, para
    scratch, tensors, rest = sort_out(given)
    if len(tensors) not in (4, 5) or len(rest) != 1:
        raise TypeError("WelfordFinalize takes four tensors, optionally counts and a scratch of uint8, and its para")
    corrected = None if config is None else WelfordFinalizeConfig.of(config).isCorrection
    issue("WelfordFinalize", _decode_finalize, scratch, WelfordFinalizePara.of(rest[0]), corrected, *tensors)
# fmt: on


def _decode_update(
    call: Builder,
    scratch: LocalTensor,
    new_mean: LocalTensor,
    new_squares: LocalTensor,
    mean: LocalTensor,
    squares: LocalTensor,
    src: LocalTensor,
    p: WelfordUpdateParam,
    copies: bool,
    reuse: bool,
) -> Plan:
    dtype = call.source_type(inputX=src)
    call.takes(
        [F32], [F32], outputMean=new_mean, outputVariance=new_squares, inputMean=mean, inputVariance=squares
    )
    n, lanes = p.abComputeLength, p.abLength if copies else p.abComputeLength
    call.require(0 < n <= p.abLength, f"needs 0 < abComputeLength <= abLength, not {n} and {p.abLength}")
    if p.rnLength != 1:
        call.notes.append(f"WelfordUpdate takes one row whatever rnLength is, here {p.rnLength}")
    if lanes > n:
        call.require(lanes % 8 == 0, f"copies whole blocks, but abLength = {lanes}", "misaligned")
        if call.registers and dtype != F32 and align(lanes - n, 8) > LANES:
            not_modelled(
                "WelfordUpdate's isInplace for over 64 idle 16-bit lanes, some of which the vendor's skips,"
            )
    before = call.read("inputMean", mean, lanes), call.read("inputVariance", squares, lanes)
    x = call.read("inputX", src, n).cast(F32)
    after = norms.welford_update(x, before[0][:n], before[1][:n], call.scalar(F32))
    in_source = reuse and dtype == F32 and not call.registers
    lost = ["inputX", "inputVariance", *(["inputMean"] if in_source else [])]
    call.write("outputMean", new_mean, join(after[0], before[0][n:]), may_be=["inputMean"], never=lost)
    call.write("outputVariance", new_squares, join(after[1], before[1][n:]), may_be=["inputVariance"])
    if not call.registers:
        call.lose("inputX", src, n * in_source)
        call.chunks(scratch, Scratch((4,) * welford_arrays(dtype.itemsize, reuse), granule=LANES), n)
        call.barriers = Barriers(First.AT_THE_START)
    return call.plan()


def _decode_finalize(
    call: Builder,
    scratch: LocalTensor,
    p: WelfordFinalizePara,
    corrected: bool | None,
    mean: LocalTensor,
    variance: LocalTensor,
    means: LocalTensor,
    squares: LocalTensor,
    counts: LocalTensor | None = None,
) -> Plan:
    call.source_type(outputMean=mean, outputVariance=variance, inputMean=means, inputVariance=squares)
    call.require(
        call.registers or corrected is None, f"takes no config on {call.core.soc.name}", "unsupported"
    )
    n = p.abLength
    call.require(
        0 < n == p.headCountLength + p.tailCountLength, f"needs abLength = head + tail lanes > 0, not {p}"
    )
    if counts is not None:
        call.takes([I32], [I32], counts=counts)
        samples = norms.Counts(call.read("counts", counts, n), 0)
    elif p.tailCount and p.tailCountLength:
        samples = norms.Counts(None, p.headCount, p.headCountLength, p.tailCount)
    else:
        samples = norms.Counts(None, p.rnLength)
        n = p.headCountLength if call.registers else n
    if call.registers:
        chunk, floats = n, p.abLength + (floor_power(n) // LANES)
    else:
        chunk = max((scratch.nbytes // 4 - 2 * LANES) // (2 * LANES), 1) * LANES
        floats = 2 * LANES + chunk + max(min(chunk, n), LANES)
        call.passes = ceil_div(n, chunk)
    scales = p.abRec if samples.uniform else p.rRec, p.rRecWithCorrection if corrected else p.rRec
    lanes = call.read("inputMean", means, n), call.read("inputVariance", squares, n)
    results = norms.welford_finalize(*lanes, samples, scales, chunk)
    for role, tensor, result in zip(("outputMean", "outputVariance"), (mean, variance), results, strict=True):
        if call.registers:
            early = ["inputMean", "inputVariance", "counts"] if tensor is mean else []
            call.write(role, tensor, result, align=4, never=early)
        else:
            call.write(role, tensor, join(result, call.alu.duplicate(0.0).spread(BLOCK_BYTES // 4 - 1)))
    call.scratch(scratch, 4 * floats)
    call.barriers = call.barriers._replace(selects=True)
    return call.plan()
