"""Single elements: conversions, and the data cache through which the scalar pipe reaches GM."""

from __future__ import annotations

from typing import Any

from npusim.ascendc.decode.arguments import element
from npusim.ascendc.types.enums import CacheLine, DcciDst
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.machine.context import current_core
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.dtypes import F32, as_dtype


def DataCacheCleanAndInvalid(*arguments: Any, dst: LocalTensor | GlobalTensor | None = None) -> None:
    """`([dtype,] entireType, [dcciDst,] dst)`: write scalar stores back to GM, and forget what was read from it.

    CacheLine.SINGLE_CACHE_LINE covers the 64 B line at the tensor's address, ENTIRE_DATA_CACHE everything.
    """
    core = current_core()
    core.tick_while_polling()
    tensor = next((given for given in arguments if isinstance(given, LocalTensor | GlobalTensor)), dst)
    scope = next((given for given in arguments if isinstance(given, CacheLine)), None)
    if tensor is None or scope is None:
        raise TypeError("write DataCacheCleanAndInvalid(dtype, CacheLine..., [DcciDst...,] tensor)")
    if any(given is DcciDst.CACHELINE_UB for given in arguments):
        return
    if scope == CacheLine.ENTIRE_DATA_CACHE:
        core.data_cache.clean_all()
    elif isinstance(tensor, GlobalTensor):
        core.data_cache.clean_line(tensor.allocation, tensor.address)


def ToFloat(bVal: Any) -> Any:
    """A scalar as float32."""
    return element(bVal, F32)


def ToBfloat16(fVal: Any) -> Any:
    """A scalar as bfloat16, rounded to nearest even."""
    return element(fVal, as_dtype("bfloat16"))


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    """C's `condition ? a : b` on scalars. Unlike `if`, it is no branch, so a dry run goes on past it."""
    if isinstance(condition, Unknown):
        return Unknown.apply(lambda c, a, b: a if c else b, condition, if_true, if_false)
    return if_true if condition else if_false
