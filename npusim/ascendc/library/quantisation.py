"""AscendQuant, AscendDequant and AscendAntiQuant.

Each has a form for a whole tensor and one with a factor for each channel. Ascend 950 also has forms by a policy,
with a factor for each token or group: see `policies.py`.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import element, fitted, no_work
from npusim.ascendc.keywords import by_position
from npusim.ascendc.library.builder import Builder, Plan, issue
from npusim.ascendc.library.overloads import Record, leading, sort_out
from npusim.ascendc.library.policies import (
    AscendAntiQuantConfig,
    AscendAntiQuantPolicy,
    AscendDeQuantConfig,
    AscendDeQuantPolicy,
    AscendQuantConfig,
    AscendQuantPolicy,
    by_policy,
)
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.tensors import LocalTensor, local
from npusim.machine.context import current_core
from npusim.numerics.dtypes import F16, F32, U8, as_dtype, is_float
from npusim.numerics.library import quantisation
from npusim.numerics.library.alu import Value
from npusim.numerics.library.rows import LANES, groups, join, nibbles, ungrouped
from npusim.numerics.library.scratch import BLOCK_BYTES, Scratch, align, ceil_div, padded


class DeQuantMode(Enum):
    #: One row that is a multiple of calCount is taken for several rows of calCount.
    DEQUANT_WITH_SINGLE_ROW = 0
    DEQUANT_WITH_MULTI_ROW = 1


@dataclass(unsafe_hash=True)
class DequantParams(Record):
    """`m` rows, `n` elements apart, of which the first `calCount` are scaled."""

    m: int = 0
    n: int = 0
    calCount: int = 0


@dataclass(unsafe_hash=True)
class AntiQuantShapeInfo(Record):
    """The shapes of offset and scale. A 0 leaves it to the tensor's ShapeInfo."""

    offsetHeight: int = 0
    offsetWidth: int = 0
    scaleHeight: int = 0
    scaleWidth: int = 0


def _policy_among(template: tuple[Any, ...], config: Any, policy: Any) -> tuple[Any, Any]:
    """The config and the policy, which may lead the arguments or be keywords."""
    if len(template) >= 2 and isinstance(template[-1], Enum):
        return template[-2], template[-1]
    return config, policy


@by_position(
    "dstTensor srcTensor sharedTmpBuffer scale scaleTensor offset offsetTensor scaleCount offsetCount "
    "calCount para"
)
def AscendQuant(
    *arguments: Any,
    isReuseSource: bool = False,
    config: AscendQuantConfig | None = None,
    policy: AscendQuantPolicy | None = None,
) -> None:
    """`(dst, src[, sharedTmpBuffer], scale, offset[, counts...])`: int8 from src * scale + offset, in float16.

    With two numbers, calCount may follow. With a tensor of scales, scaleCount, offsetCount (if offset is a tensor
    too) and calCount may follow. With a config and a policy, an AscendQuantParam follows.
    """
    template, operands = leading(arguments)
    config, policy = _policy_among(template, config, policy)
    scratch, tensors, rest = sort_out(operands)
    if policy is not None:
        by_policy("AscendQuant", config, policy, tensors, rest)
        return
    factors = len(tensors) - 2
    numbers, counts = rest[: 2 - factors], rest[2 - factors :]
    if factors not in (0, 1, 2) or len(numbers) + factors != 2 or len(counts) not in (0, factors + 1):
        raise TypeError(
            "write AscendQuant(dst, src[, sharedTmpBuffer], scale, offset[, each tensor's count, calCount])"
        )
    dst, src = (local(tensor, "AscendQuant's operand") for tensor in tensors[:2])
    counts = [fitted(n, 32, "a count of AscendQuant") for n in counts] or [
        t.GetSize() for t in (*tensors[2:], src)
    ]
    fixed = AscendQuantConfig.of(config)
    if factors and fixed.calcCount and fixed.scaleCount:
        counts = [fixed.scaleCount] * factors + [fixed.calcCount]
    elif not factors and fixed.calcCount and (fixed.workLocalSize or current_core().soc.register_based):
        counts = [fixed.calcCount]
    if not counts[-1]:
        no_work(current_core(), "AscendQuant", "a count of 0", vector=False)
        return
    scalars = tuple(element(number, src.dtype if factors else F32) for number in numbers)
    issue("AscendQuant", _decode_quant, scratch, tuple(counts), dst, src, *tensors[2:], scalars=scalars)


def _decode_quant(
    call: Builder,
    scratch: LocalTensor,
    counts: tuple[int, ...],
    dst: LocalTensor,
    src: LocalTensor,
    *given: LocalTensor,
) -> Plan:
    factors = dict(zip(("scale", "offset"), given, strict=False))
    dtype = call.source_type(src=src, **factors)
    if call.registers and dst.dtype != np.int8 and dst.dtype.itemsize == 1 and dst.dtype.kind not in "iub":
        not_modelled(f"AscendQuant to {dst.dtype}")
    call.takes(["int8"], ["int8"], dst=dst)
    total, width = counts[-1], counts[0]
    message = f"needs one scaleCount and offsetCount that divides calCount, but the counts are {counts}"
    call.require(width and total % width == 0 and set(counts[:-1]) <= {width}, message)
    call.require(total == width or width % BLOCK_BYTES == 0, f"writes rows of {width} B", "misaligned")
    x = call.read("src", src, total // width, width)
    values = [call.read(role, tensor, width) for role, tensor in factors.items()]
    values += [call.scalar(dtype if factors else F32) for _ in range(2 - len(values))]
    call.write("dst", dst, quantisation.quantise(x, *values), may_be=["src"], never=factors)
    if not call.registers:
        call.chunks(scratch, Scratch((2,)), width)
        call.passes *= total // width
        for role, tensor in factors.items():  # it converts them to float16 where they lie
            call.lose(role, tensor.ReinterpretCast(F16), width * (dtype == F32))
    return call.plan()


@by_position("dstTensor srcTensor deqScale scaleTensor offsetTensor sharedTmpBuffer params calCount para")
def AscendDequant(
    *arguments: Any,
    mode: DeQuantMode = DeQuantMode.DEQUANT_WITH_SINGLE_ROW,
    config: AscendDeQuantConfig | None = None,
    policy: AscendDeQuantPolicy | None = None,
) -> None:
    """`(dst, src, deqScale[, sharedTmpBuffer][, DequantParams or calCount])`: int32 times a scale, in float32.

    deqScale is a number, or a tensor with one for each column. With a config and a policy, the arguments are
    `(dst, src, scale, offset[, sharedTmpBuffer], AscendDeQuantParam)`.
    """
    template, operands = leading(arguments)
    config, policy = _policy_among(template, config, policy)
    scratch, tensors, rest = sort_out(operands)
    if policy is not None:
        by_policy("AscendDequant", config, policy, tensors, rest)
        return
    if (len(tensors), len(rest)) not in ((2, 2), (3, 0), (3, 1)):
        raise TypeError(
            "write AscendDequant(dst, src, deqScale[, sharedTmpBuffer][, DequantParams or calCount])"
        )
    if rest and isinstance(rest[-1], DequantParams | tuple | list):
        params = DequantParams.of(rest[-1])
        total = params.m * params.n
    elif len(tensors) == 3:
        size, width = (local(tensor, "AscendDequant's operand").GetSize() for tensor in tensors[1:])
        if not width or size % width:
            message = f"AscendDequant takes src's {size} elements for rows of deqScale's {width}"
            current_core().fail(
                "out-of-range", f"{message}\npass a DequantParams, or size the tensors with SetSize"
            )
        params = DequantParams(size // width, width, width)
        total = fitted(rest[0], 32, "AscendDequant's calCount") if rest else size
    else:
        raise TypeError("AscendDequant with a number for deqScale needs a DequantParams")
    scalars = tuple(element(number, F32) for number in rest[: 3 - len(tensors)])
    single = mode is DeQuantMode.DEQUANT_WITH_SINGLE_ROW
    issue("AscendDequant", _decode_dequant, scratch, params, total, single, *tensors, scalars=scalars)


def _decode_dequant(
    call: Builder,
    scratch: LocalTensor,
    p: DequantParams,
    total: int,
    single: bool,
    dst: LocalTensor,
    src: LocalTensor,
    factors: LocalTensor | None = None,
) -> Plan:
    call.source_type(src=src)
    packed = factors is not None and factors.dtype == np.uint64
    legal = [F16] if packed else [F32, "bfloat16"]
    dtype = call.takes(legal, legal, dst=dst)
    m, n, length = p.m, p.n, p.calCount
    call.require(m and 0 < length <= n and 0 < total <= m * n, f"cannot scale {total} elements with {p}")
    call.require(n % 8 == 0, f"needs rows of whole 32 B blocks, but n = {n}", "misaligned")
    if single and m == 1 and length == padded(length, dtype.itemsize) and n % length == 0:
        m, n = n // length, length
    if factors is None:
        scale = call.scalar(F32)
    elif packed:  # the low half of each is a float
        scale = call.read("deqScale", factors.ReinterpretCast(F32), length, 1, pitch=2)[:, 0]
    else:
        call.takes([F32, "bfloat16"], [F32, "bfloat16"], deqScale=factors)
        scale = call.read("deqScale", factors, length)
    pitch = padded(n, dtype.itemsize)
    # The memory function converts whole rows, and stops at calCount. The register function does neither.
    rows, rest = (m, 0) if call.registers else divmod(total, n)
    for first, height, width in ((0, rows, length if call.registers else n), (rows, 1, rest)):
        if height and width:
            x = call.read("src", src[first * n], height, width, pitch=n)
            y = quantisation.dequantise(x[:, :length], scale[:width] if scale.shape else scale)
            y = join(y, x[:, length:].cast(F32))
            y = y + 0 if dtype == F32 and not call.registers else y.cast(dtype, "RINT")
            call.write("dst", dst[first * pitch], y, pitch=pitch, never=["deqScale"])
    if not call.registers:
        split = min(max((scratch.nbytes // 4 - align(length, 8)) // n, 1), m)
        call.scratch(scratch, 4 * (align(length, 8) + split * n))
        call.passes = ceil_div(total, split * n)
    return call.plan()


@by_position(
    "dst dstTensor src srcTensor offset scale scaleTensor offsetTensor sharedTmpBuffer k shapeInfo para"
)
def AscendAntiQuant(
    *arguments: Any,
    isTranspose: bool | None = None,
    config: AscendAntiQuantConfig | None = None,
    policy: AscendAntiQuantPolicy | None = None,
) -> None:
    """`(isTranspose, dst, src[, offset], scale[, sharedTmpBuffer], k[, shapeInfo])`: dst = (src + offset) * scale.

    src is int8 or int4, k rows of channels, or if transposed a row of k for each channel. offset and scale are
    numbers or tensors. With a config and a policy, the arguments are `(dst, src, scale, offset, AscendAntiQuantParam)`.
    """
    template, operands = leading(arguments)
    config, policy = _policy_among(template, config, policy)
    scratch, tensors, rest = sort_out(operands)
    if policy is not None:
        by_policy("AscendAntiQuant", config, policy, tensors, rest)
        return
    if template and isinstance(template[-1], bool | np.bool_):
        isTranspose = bool(template[-1])
    shape = AntiQuantShapeInfo.of(
        rest.pop() if rest and isinstance(rest[-1], AntiQuantShapeInfo | tuple) else None
    )
    given = len(tensors) - 2, len(rest) - 1
    if isTranspose is None or given not in ((1, 0), (2, 0), (0, 1), (0, 2)):
        raise TypeError(
            "write AscendAntiQuant(isTranspose, dst, src[, offset], scale[, sharedTmpBuffer], k[, shapeInfo])"
        )
    if given[0]:
        _complete(shape, local(tensors[-1], "AscendAntiQuant's scale"), bool(isTranspose), given[0] == 2)
    k, dtype = fitted(rest[-1], 32, "AscendAntiQuant's k"), local(tensors[0], "AscendAntiQuant's dst").dtype
    scalars = tuple(element(number, dtype) for number in rest[:-1])
    sizes = tuple(tensor.GetSize() for tensor in tensors[1:])
    form = bool(isTranspose), k, shape, sum(given) == 2, sizes
    issue("AscendAntiQuant", _decode_antiquant, scratch, *form, *tensors, scalars=scalars)


def _complete(shape: AntiQuantShapeInfo, scale: LocalTensor, transposed: bool, with_offset: bool) -> None:
    """Take the scale's shape from its ShapeInfo, where the device would."""
    if current_core().soc.register_based:
        known = shape.offsetWidth
    else:
        known = (shape.scaleHeight and shape.scaleWidth) or (with_offset and not transposed)
    if not known:
        height, width = scale.GetShapeInfo().shape[:2]
        shape.scaleHeight, shape.scaleWidth = shape.scaleHeight or height, shape.scaleWidth or width


def _decode_antiquant(
    call: Builder,
    scratch: LocalTensor,
    transposed: bool,
    k: int,
    shape: AntiQuantShapeInfo,
    with_offset: bool,
    sizes: tuple[int, ...],
    dst: LocalTensor,
    src: LocalTensor,
    *given: LocalTensor,
) -> Plan:
    roles = ("offset", "scale")[not with_offset :]
    factors = dict(zip(roles, given, strict=False))
    if call.registers and (is_float(src.dtype) or src.dtype.kind not in "iub" or not with_offset):
        not_modelled(
            f"AscendAntiQuant from {src.dtype}{'' if with_offset else ' with no offset'} on {call.core.soc.name}"
        )
    call.source_type(src=src)
    dtype = call.takes([F16, "bfloat16"], [F16, "bfloat16"], dst=dst, **factors)
    if given:
        call.require(
            k and sizes[0] % k == 0, f"takes all {sizes[0]} elements of src, which k = {k} does not divide"
        )
        layout = _channels(call, transposed, k, shape, sizes[0] // k, with_offset)
    else:
        layout = 1, sizes[0], 1
    rows, width, count = layout
    call.require(
        rows and width and count,
        "needs the shape of its scale\npass an AntiQuantShapeInfo, or use SetShapeInfo",
    )
    x = _integers(call, src, rows, width)
    used = _antiquant_bytes(call, scratch.nbytes, dtype, transposed, layout, sizes[1:])
    call.scratch(scratch, used)
    call.require(
        not (used and given and transposed and dtype == F16) or rows <= shape.scaleHeight // 8 * 8,
        f"spreads its scales in eights, so with scaleHeight = {shape.scaleHeight} the last of {rows} rows get none\n"
        "pad the scales and offsets to a multiple of 8",
    )
    if not given:
        values = [call.scalar(dtype) for _ in roles]
    elif transposed:  # one for each row, or for each group in a row
        x, values = (
            groups(x, width // count),
            [call.read(r, t, rows, count)[..., None] for r, t in factors.items()],
        )
    else:  # a row of them for each group of rows
        x, values = (
            x.reshape(count, rows // count, width),
            [call.read(r, t, count, width)[:, None] for r, t in factors.items()],
        )
    in_bfloat = call.registers and given and not transposed
    y = quantisation.antiquantise(
        x, values[0] if with_offset else None, values[-1], dtype if dtype == F16 or in_bfloat else F32
    )
    y = ungrouped(y) if given and transposed else y.reshape(rows, width)
    call.write("dst", dst, y.cast(dtype, "RINT"), never=["src", *roles])
    return call.plan()


def _channels(
    call: Builder, transposed: bool, k: int, shape: AntiQuantShapeInfo, channels: int, with_offset: bool
) -> tuple[int, int, int]:
    """(rows, their length, the groups of a channel that have a factor each)."""
    if call.registers:
        if transposed and 0 < shape.offsetWidth < channels:
            call.notes.append(
                f"AscendAntiQuant takes offsetWidth = {shape.offsetWidth} for its number of rows on "
                f"{call.core.soc.name}, but src has {channels}\nleave offsetWidth 0, and give offset a ShapeInfo"
            )
        channels = shape.offsetWidth or (shape.scaleHeight if transposed else shape.scaleWidth)
        if not transposed and 0 < channels < BLOCK_BYTES:
            not_modelled("AscendAntiQuant of fewer than 32 channels")
        count = 1
    elif transposed:
        count = shape.scaleWidth
    else:
        count, channels = shape.scaleHeight or with_offset, channels if with_offset else shape.scaleWidth
    if count > 1 and with_offset and not transposed:
        not_modelled(
            "AscendAntiQuant with an offset for each group of rows, of which the vendor's code takes one,"
        )
    call.require(k % (count or 1) == 0, f"cannot cut k = {k} into {count} groups")
    width = k if transposed else channels
    call.require(
        width % BLOCK_BYTES == 0, f"needs rows of a multiple of 32 elements, not {width}", "misaligned"
    )
    return (channels, k, count) if transposed else (k, channels, int(count))


def _integers(call: Builder, src: LocalTensor, rows: int, width: int) -> Value:
    if src.dtype == as_dtype("int8"):
        return call.read("src", src, rows, width)
    return nibbles(call.read("src", src.ReinterpretCast(U8), rows, width // 2))


def _antiquant_bytes(
    call: Builder,
    available: int,
    dtype: np.dtype,
    transposed: bool,
    layout: tuple[int, int, int],
    factors: tuple[int, ...],
) -> int:
    """The scratch that the memory function uses. With less, some forms fall back on one row or group at a time."""
    rows, width, count = layout
    if call.registers:
        return 0
    if factors and transposed:
        spread = BLOCK_BYTES * rows * len(factors) if dtype == F16 else 320 * factors[-1]
        if available >= spread and width < 4096 if dtype == F16 else width <= 2040 and width % LANES == 0:
            if count > 1:
                not_modelled(
                    "AscendAntiQuant, transposed, with groups that this path of the vendor's code ignores,"
                )
            return spread
        call.passes, width = rows * count, width // count
    elif len(factors) == 2 and (dtype == F16 or available >= 8 * factors[-1] + 4 * LANES * rows):
        return 0 if dtype == F16 else 8 * factors[-1] + 4 * LANES * min(rows, 255)
    elif factors:
        call.passes = rows
        return 0 if dtype == F16 else 8 * width
    return 0 if dtype == F16 else min(4 * width, max(available, 8 * BLOCK_BYTES))
