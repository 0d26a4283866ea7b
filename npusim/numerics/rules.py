"""Where the arithmetic of the chips differs."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Rules:
    """The `numerics` section of a chip's YAML, and the two switches that a run can change."""

    #: Reciprocal and Rsqrt are 8-bit estimates, or go through Div.
    reciprocal: Literal["estimate", "divide"]
    #: Axpy, MulAddDst, FusedMulAdd and MulAddRelu round once.
    fused_multiply_add: bool
    #: Div, Sqrt, Exp and Ln turn subnormal inputs and results into zero.
    flush_subnormals: bool
    #: Compare NE gives 1 for a NaN operand, as IEEE 754 does.
    nan_is_unequal: bool
    #: ReduceSum(count) adds the repeats' totals left to right, or first folds the repeats lane by lane.
    reduce_sum: Literal["sequential", "folded"]
    #: A pair or block with every lane masked off keeps the destination, or writes zero.
    masked_reduction: Literal["keep", "zero"]
    #: Which of the vendor's two sets of library functions the chip runs.
    library: Literal["memory", "register"]
    #: Saturation mode: infinity becomes the largest finite value and NaN becomes 0, in 16-bit results.
    saturate: bool = False
    #: Casts to an integer type wrap instead of clamping.
    wrap_casts: bool = False
