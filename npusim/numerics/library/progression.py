"""ArithProgression. Each stretch is the one before it plus a step, so a float sequence drifts as it grows."""

import numpy as np

from npusim.numerics.arithmetic import value_function
from npusim.numerics.casts import round_to, scalar_of
from npusim.numerics.dtypes import F16, F32
from npusim.numerics.library.scratch import BLOCK_BYTES, REPEAT_BYTES
from npusim.numerics.rules import Rules


def progression(first: np.generic, difference: np.generic, rules: Rules, out: np.ndarray) -> None:
    """Fill `out` with first, first + difference, and so on. The two scalars have its type."""
    dtype, repeat = out.dtype, REPEAT_BYTES // out.itemsize
    add, multiply = value_function("Add", dtype, rules), value_function("Mul", dtype, rules)
    if rules.library == "register":
        seed = out[:repeat]
        multiply(np.arange(seed.size).astype(dtype), difference, seed)
        add(seed, first, seed)
    else:  # the scalar unit writes the first block, and it computes half in float
        wide = F32 if dtype == F16 else dtype
        seed = out[: BLOCK_BYTES // out.itemsize]
        seed[...] = round_to(
            np.arange(seed.size, dtype=wide) * wide.type(difference) + wide.type(first), dtype
        )
    for length, stop in ((seed.size, min(repeat, out.size)), (repeat, out.size)):
        step = scalar_of(difference.item() * length, dtype)
        for start in range(length, stop, max(length, 1)):
            stretch = out[start : start + length]
            add(out[start - length :][: stretch.size], step, stretch)
