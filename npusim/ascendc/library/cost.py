"""What the time model is told about a library function: the basic instructions of all its passes."""

from collections import Counter
from functools import lru_cache

import numpy as np

from npusim.ascendc.decode.lanes import REPEAT
from npusim.machine.instruction import Cost
from npusim.numerics.dtypes import UNSIGNED
from npusim.numerics.library import Program
from npusim.numerics.library.alu import MASK


def repeats(count: int, dtype: np.dtype) -> int:
    return -(-count * dtype.itemsize // REPEAT)


@lru_cache(maxsize=256)
def chunked_cost(program: Program, dtype: np.dtype, count: int, chunk: int) -> Cost:
    """`program` on `count` elements: the whole sequence once for each full chunk, and once for the rest."""
    steps: Counter[Cost] = Counter()
    for length, passes in ((chunk, count // chunk), (count % chunk, 1)):
        if length and passes:
            for unit, widest in program.instructions:
                steps[_step(unit, widest, length)] += passes
    return Cost("library", dtype, repeats(count, dtype), tuple(steps.items()))


def _step(unit: str, dtype: np.dtype, count: int) -> Cost:
    if dtype == MASK:  # a compare mask has a bit for each element, and is combined in 16-bit words
        dtype, count = UNSIGNED[2], -(-count // 16)
    return Cost(unit, dtype, repeats(count, dtype))
