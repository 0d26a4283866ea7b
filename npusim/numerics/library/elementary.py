"""The hyperbolic functions, Erfc, the remainders, Rint, Xor and the library's Exp."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from npusim.numerics.dtypes import F16, F32
from npusim.numerics.library import whole
from npusim.numerics.library.alu import I32, Tracer, Value, horner
from npusim.numerics.library.catalog import Function
from npusim.numerics.library.scratch import Scratch, floats

#: erfc(x) = e^(-x^2) * R(x) / S(x), the highest powers first. S's leading coefficient is 1.
ERFC_R = (
    *(1.73531368e-8, -9.856738394e-7, 2.517003236e-5, -3.848015171e-4, 0.5681528564),
    *(5.245623129, 21.0774071, 42.12761755, 43.80524149),
)
ERFC_S = (9.349684299, 37.56930664, 80.58268949, 91.55653738, 43.80524152)

FMOD_ROUNDS = 11
_LARGEST, _SMALLEST_NORMAL = float(np.finfo(F32).max), 2.0**-126


def _sinh(alu: Tracer, source: Value) -> Value:
    """The two halves cancel near 0, where few bits are right."""
    x = source.cast(F32)
    rising = alu.exp(x + -math.log(2))
    return (rising - (0.25 / rising if alu.registers else alu.exp(-x + -math.log(2)))).cast(source.dtype)


def _cosh(alu: Tracer, source: Value) -> Value:
    rising = alu.exp(source.cast(F32) + -math.log(2))
    return (rising + 0.25 / rising).cast(source.dtype, "RINT" if alu.registers else "ROUND")


def _atanh(alu: Tracer, source: Value) -> Value:
    x = source.cast(F32)
    return (alu.ln((x + 1.0) / (1.0 - x if alu.registers else -x + 1.0)) * 0.5).cast(source.dtype)


def _erfc(alu: Tracer, source: Value) -> Value:
    x = alu.clamp(source.cast(F32), 10.0)
    size = abs(x) + 2.0**-62
    sign, decay = x / size, alu.exp(-(size * size))
    above, below = horner(size * ERFC_R[0], size, ERFC_R[1:]), horner(size, size, ERFC_S)
    if alu.registers:
        return (decay * sign * above / below + (1.0 - sign)).cast(source.dtype)
    return (decay * (above / below) * sign + (-sign + 1.0)).cast(source.dtype, "ROUND")


def _frac(alu: Tracer, source: Value) -> Value:
    x = source.cast(F32)
    return (x - x.round_to_integer("TRUNC")).cast(source.dtype)


def _fmod(alu: Tracer, dividend: Value, divisor: Value) -> Value:
    """The quotient is rounded before it is truncated, so a large one leaves a wrong remainder."""
    x, y = dividend.cast(F32), divisor.cast(F32)
    quotient = (x / y).round_to_integer("TRUNC")
    if not alu.registers:
        return (x - quotient * y).cast(dividend.dtype)
    return _special_remainders(alu.multiply_add(quotient, -y, x), x, y).cast(dividend.dtype)


def _fmod_by_rounds(rounds: int, alu: Tracer, x: Value, y: Value) -> Value:
    """Each round takes off a multiple of the divisor, 24 bits lower than the round before."""
    rest, size = abs(x), abs(y)
    for power in range(24 * (rounds - 1), 0, -24):
        step = size * 2.0 ** min(power, 120)
        step = step * 2.0 ** (power - 120) if power >= 120 else step
        rest = alu.multiply_add(-(rest / step).round_to_integer("ROUND"), alu.minimum(step, _LARGEST), rest)
    tiny = size <= _SMALLEST_NORMAL  # Div would flush it
    step, rest = (alu.select(tiny, value * 2.0**24, value) for value in (size, rest))
    rest = alu.multiply_add(-(rest / step).round_to_integer("RINT"), step, rest)
    rest = (rest + _sign_bit(rest) * step) * (_sign_bit(x) * -2.0 + 1.0)
    return _special_remainders(alu.select(tiny, rest * 2.0**-24, rest), x, y)


def _sign_bit(x: Value) -> Value:
    return (x.bits() >> 31).view(I32).cast(F32, "RINT")


def _special_remainders(rest: Value, x: Value, y: Value) -> Value:
    alu, endless = x.alu, abs(y).equals(math.inf)
    rest = alu.select(endless & abs(x).equals(math.inf), math.nan, alu.select(endless, x, rest))
    return alu.select(x.equals(0.0) & (abs(y) > 0.0), x, rest)


def _xor(alu: Tracer, a: Value, b: Value) -> Value:
    return a ^ b if alu.registers else (a | b) & alu.apply("Not", a & b)


def _taylor_exp(level: int, alu: Tracer, source: Value) -> Value:
    """Exp of the whole part, times `level` terms of the series for the fraction."""
    x = source.cast(F32)
    floor = x.round_to_integer("FLOOR")
    fraction = term = x - floor
    total = fraction + 1.0
    for power in range(2, level + 1):
        term = term * fraction * (1 / power)
        total = total + term
    result = total * alu.exp(floor)
    if alu.registers:
        result = alu.select(x.equals(math.inf), math.inf, alu.select(x.equals(-math.inf), 0.0, result))
    return result.cast(source.dtype)


@cache
def taylor_exp(level: int) -> Function:
    """The library's Exp. With registers, the scratch holds only the series' factors."""
    if not level:
        return Function(
            "Exp", lambda alu, x: alu.exp(x), np.exp, (None, None), ends_without_barrier=(F16, F32)
        )
    in_blocks = partial(Scratch, granule=8)
    return Function(
        "Exp",
        partial(_taylor_exp, level),
        np.exp,
        (in_blocks((4,) * 3), Scratch((4,) * 4, granule=16)),
        reuse=in_blocks((4,) * 2),
        register_scratch=256,
    )


@cache
def fmod_by_rounds(rounds: int) -> Function:
    """Fmod with ITERATION_COMPENSATION, for float32."""
    return replace(ELEMENTARY["Fmod"], sequence=partial(_fmod_by_rounds, rounds), only=((), (F32,)))


_SHORTS = (np.dtype(np.int16), np.dtype(np.uint16))

# fmt: off
ELEMENTARY = {function.name: function for function in (
    Function("Sinh", _sinh, np.sinh, (floats(1), floats(2))),
    Function("Cosh", _cosh, np.cosh, (floats(2), floats(3))),
    Function("Atanh", _atanh, np.arctanh, (floats(1), floats(2, packed=True)), (-0.99, 0.99),
             ends_without_barrier=(F16,)),
    Function("Erfc", _erfc, np.vectorize(math.erfc, otypes=[np.float64]), (floats(5), floats(6))),
    Function("Frac", _frac, lambda x: np.modf(x)[0], (None, floats(2)), writes_early=(F32,)),
    Function("Fmod", _fmod, np.fmod, (floats(1, spare=1), floats(4, spare=1)), inputs=2, writes_early=(F32,),
             starts_with_barrier=True),
    Function("Rint", whole.rounding("RINT"), np.rint, (None, None), only=((), (F16, F32)), pops_stack=True),
    Function("Xor", _xor, np.bitwise_xor, (None, Scratch((2,))), inputs=2, writes_early=_SHORTS,
             only=(_SHORTS, _SHORTS)),
)}
# fmt: on
