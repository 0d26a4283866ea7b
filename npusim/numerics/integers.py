"""The vector unit's integer operations. Results wrap."""

import numpy as np

from npusim.numerics.bitwise import ValueFunction


def _divide(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Truncates, as C does. Division by zero sets every bit."""
    quotient = (a - np.fmod(a, b)) // b
    out[...] = np.where(b == 0, ~out.dtype.type(0), quotient)


def _reciprocal(source: np.ndarray, out: np.ndarray) -> None:
    _divide(np.ones_like(source), source, out)


def _relu(source: np.ndarray, out: np.ndarray) -> None:
    np.maximum(source, 0, out=out)


def _multiply_add(a: np.ndarray, b: np.ndarray, c: np.ndarray, out: np.ndarray) -> None:
    np.add(a * b, c, out)


def _maximum(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    np.maximum(a, b, out=out)  # NumPy deprecates a positional `out` for maximum and minimum


def _minimum(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    np.minimum(a, b, out=out)


INTEGER_OPERATIONS: dict[str, ValueFunction] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Max": _maximum,
    "Min": _minimum,
    "And": np.bitwise_and,
    "Or": np.bitwise_or,
    "Abs": np.absolute,
    "Neg": np.negative,
    "Not": np.invert,
    "Relu": _relu,
    "Reciprocal": _reciprocal,
    # The manual says that a signed type keeps its sign bit, but a 910B3 was seen to shift it like any other
    # (tile-ai/tilelang-ascend, pull request 1659), and kernels in ops-math wrap int8 by relying on that.
    "ShiftLeft": np.left_shift,
    "ShiftRight": np.right_shift,  # fills with the sign bit of a signed type, however long the shift
    "MulAddDst": _multiply_add,
}
