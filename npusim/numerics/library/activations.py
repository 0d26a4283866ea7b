"""The element-wise activations: the Gelus, Swish and the gated linear units."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from npusim.numerics.dtypes import F16, F32
from npusim.numerics.library.alu import Tracer, Value
from npusim.numerics.library.catalog import Function
from npusim.numerics.library.scratch import Scratch, floats

Divide = Callable[[Value, Value], Value]

#: Gelu is x * sigmoid(GELU_SCALE * (x + GELU_CUBIC * x^3)), its approximation by tanh.
GELU_SCALE, GELU_CUBIC = math.sqrt(8 / math.pi), 0.044715
FASTER_GELU_SCALE = 1.702
#: GeGLU's exponent, as (x^2 + the first) * x * the second.
GEGLU = (22.363860002236, -0.0713548162726)


def _gelu(x: Value, divide: Divide) -> Value:
    """Both exponents are at most 0, so neither power overflows."""
    alu, y = x.alu, (x + x * (x * x) * GELU_CUBIC) * GELU_SCALE
    return alu.exp(alu.minimum(y, 0.0)) * divide(x, alu.exp(-abs(y)) + 1.0)


def _faster_gelu(x: Value, divide: Divide) -> Value:
    return divide(x, x.alu.exp(x * -FASTER_GELU_SCALE) + 1.0)


def _faster_gelu_v2(x: Value, divide: Divide) -> Value:
    """A parabola stands for erf. In float16 the 1e-12 is 0, so 0 gives NaN."""
    gap = x.alu.minimum(abs(x * 0.7071), 1.769) + -1.769
    shifted = x + 1e-12
    return x * ((gap * gap * -0.1444 + 0.5) * divide(shifted, abs(shifted)) + 0.5)


def swish(x: Value, minus_beta: Value | float) -> Value:
    """x / (1 + e^(-beta * x)), in the type of x on every chip."""
    return x / (x.alu.exp(x * minus_beta) + 1.0)


def swiglu(a: Value, b: Value, minus_beta: Value) -> Value:
    return (a.cast(F32) * swish(b.cast(F32), minus_beta)).cast(a.dtype)


def _geglu(alu: Tracer, a: Value, b: Value) -> Value:
    x = b.cast(F32)
    return (a.cast(F32) * (x / (alu.exp((x * x + GEGLU[0]) * x * GEGLU[1]) + 1.0))).cast(a.dtype)


def _reglu(alu: Tracer, a: Value, b: Value) -> Value:
    return (a.cast(F32) * alu.maximum(b.cast(F32), 0.0)).cast(a.dtype, "RINT")


def _times_sigmoid(x: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    return x * np.exp(-np.logaddexp(0.0, -exponent))


def _ideal_gelu(x: np.ndarray) -> np.ndarray:
    return _times_sigmoid(x, GELU_SCALE * (x + GELU_CUBIC * x**3))


def _ideal_v2(x: np.ndarray) -> np.ndarray:
    return x * (np.sign(x) * (0.5 - 0.1444 * (np.minimum(np.abs(0.7071 * x), 1.769) - 1.769) ** 2) + 0.5)


#: Each Gelu's sequence, the formula that the manual gives for it, and its arrays of scratch.
_GELUS = {
    "Gelu": (_gelu, _ideal_gelu, 2),
    "FasterGelu": (_faster_gelu, lambda x: _times_sigmoid(x, FASTER_GELU_SCALE * x), 1),
    "FasterGeluV2": (_faster_gelu_v2, _ideal_v2, 3),
}


@cache
def gelu(name: str, high_precision: bool = False, high_performance: bool = False) -> Function:
    """highPrecision computes float16 in float32. With highPerformance the memory functions take a Reciprocal."""
    steps, ideal, arrays = _GELUS[name]

    def sequence(alu: Tracer, x: Value) -> Value:
        def divide(a: Value, b: Value) -> Value:
            return a * alu.apply("Reciprocal", b) if high_performance and not alu.registers else a / b

        return steps(x.cast(F32) if high_precision else x, divide).cast(x.dtype)

    for_half = floats(arrays + 1) if high_precision else Scratch((2,) * arrays)
    return Function(
        name, sequence, ideal, (floats(arrays), for_half), in_place=True, folder="activation/gelu"
    )


_gated = partial(Function, inputs=2, writes_early=(F32,))

# fmt: off
ACTIVATIONS = {function.name: function for function in (
    *map(gelu, _GELUS),
    Function("Silu", lambda alu, x: swish(x, -1.0), lambda x: _times_sigmoid(x, x), (None, None),
             writes_early=(F16, F32), folder="activation/silu"),
    _gated("GeGLU", _geglu, lambda a, b: a * _ideal_gelu(b), (None, Scratch((4, 4), granule=16, packed=True)),
           folder="activation/geglu"),
    _gated("ReGlu", _reglu, lambda a, b: a * np.maximum(b, 0.0), (None, floats(3)), read_once="src1",
           more_dtypes=(("bfloat16",), ("bfloat16",)), folder="activation/reglu"),
)}
# fmt: on
