"""Functions built on Exp and Ln, and Erf."""

import math

import numpy as np

from npusim.numerics.dtypes import F32
from npusim.numerics.library.alu import Tracer, Value, from_bits, horner, soft_sign, with_sign_of

TANH_FIT = (0.0157296831, -0.0523029624, 0.133152977, -0.333327681)

#: erf(x) = x * P(x^2) / Q(x^2), the highest powers first. Q's leading coefficient is 1.
ERF_P = (0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.7915060, 29639.384698)
ERF_Q = (31.212858877, 398.56963806, 3023.1248150, 13243.365831, 26267.224157)

#: Erf in two pieces: where they meet, and the polynomial of each.
(ERF_SPLIT,) = from_bits(0x3F8060FE)
ERF_FAR = from_bits(0x38EB4C3A, 0xBAAE005B, 0x3C09919F, 0xBD24D99A, 0x3E235519, 0x3F69B4F9, 0x3F210A14)
ERF_NEAR = from_bits(0x38B1E96A, 0xBA574D20, 0x3BAAD5EA, 0xBCDC1BE7, 0x3DE718AF, 0xBEC093AC, 0x3E0375D3)


def tanh(alu: Tracer, x: Value) -> Value:
    """(e^2x - 1) / (e^2x + 1). The subtraction cancels near 0, where few bits are right."""
    return _tanh_by_exp(alu, alu.clamp(x.cast(F32), 8.8)).cast(x.dtype)


def tanh_compensated(alu: Tracer, source: Value) -> Value:
    """A polynomial takes over below 0.55."""
    x = source.cast(F32)
    z = x * x
    total = z * TANH_FIT[0] + TANH_FIT[1]
    for coefficient in TANH_FIT[2:]:
        total = alu.multiply_add(total, z, coefficient)
    near = alu.multiply_add(total * z, x, x)
    far = _tanh_by_exp(alu, alu.minimum(x, 20.0))
    return alu.select(abs(x) < 0.55, near, far).cast(source.dtype)


def _tanh_by_exp(alu: Tracer, x: Value) -> Value:
    growth = alu.exp(x * 2.0)
    return (growth + -1.0) / (growth + 1.0)


def sigmoid(alu: Tracer, source: Value) -> Value:
    """1 / (1 + e^-x). Only the register form widens half."""
    x = source.cast(F32) if alu.registers else source
    denominator = alu.exp(-x) + 1.0
    return (alu.duplicate(1.0, x.dtype) / denominator).cast(source.dtype)


def erf(alu: Tracer, source: Value) -> Value:
    x = alu.clamp(source.cast(F32), 3.92)
    z = x * x
    numerator = horner(z * ERF_P[0], z, ERF_P[1:]) * x
    return (numerator / horner(z, z, ERF_Q)).cast(source.dtype, "RINT" if alu.registers else "ROUND")


def erf_piecewise(alu: Tracer, source: Value) -> Value:
    """x + x * P(x^2) near 0, and 1 - 2^-(|x| + |x| * Q(|x|)) beyond."""
    x = source.cast(F32)
    size = abs(x)
    is_far = size >= ERF_SPLIT
    t = alu.select(is_far, size, x * x)
    total = alu.select(is_far, ERF_FAR[0], ERF_NEAR[0])
    for far, near in zip(ERF_FAR[1:], ERF_NEAR[1:], strict=True):
        total = alu.multiply_add(total, t, alu.select(is_far, far, near))
    factor = alu.select(is_far, -size, x)
    total = alu.multiply_add(total, factor, factor)
    tail = 1.0 - alu.exp(total * alu.ln(alu.duplicate(2.0)))
    return alu.select(size < ERF_SPLIT, total, with_sign_of(tail, x)).cast(source.dtype)


def asinh(alu: Tracer, source: Value) -> Value:
    """ln(|x| + sqrt(x^2 + 1)), with the sign of x. As in Tanh, few bits are right near 0."""
    x = source.cast(F32)
    size = abs(x)
    result = alu.ln(alu.sqrt(size * size + 1.0) + size)
    signed = alu.select(x < 0.0, -result, result) if alu.registers else result * soft_sign(x)
    return signed.cast(source.dtype)


def acosh(alu: Tracer, source: Value) -> Value:
    """ln(x + sqrt(x^2 - 1))."""
    x = source.cast(F32)
    total = x + alu.sqrt(x * x + -1.0)
    if not alu.registers:
        total = total * (total / total)  # 0 becomes NaN, and so does infinity
    return alu.ln(total).cast(source.dtype)


def log(alu: Tracer, x: Value) -> Value:
    return alu.ln(x)


def log2(alu: Tracer, x: Value) -> Value:
    return (alu.ln(x.cast(F32)) * (1 / math.log(2))).cast(x.dtype)


def log10(alu: Tracer, source: Value) -> Value:
    """Only the register form widens half, and even there the factor is rounded to half."""
    factor = float(np.array(1 / math.log(10), source.dtype))
    x = source.cast(F32) if alu.registers else source
    return (alu.ln(x) * factor).cast(source.dtype)
