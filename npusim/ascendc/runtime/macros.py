"""The vendor's macros, casts and constants that shipped kernels mention in passing."""

from enum import EnumMeta, IntEnum
from numbers import Integral
from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import as_int, element
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.integers import CInt
from npusim.machine.context import current_core
from npusim.machine.memory.unknown import Unknown
from npusim.numerics.dtypes import as_dtype

DEFAULT_BLK_STRIDE = 1
DEFAULT_BLK_NUM = DEFAULT_REPEAT_STRIDE = 8
HALF_DEFAULT_REPEAT_STRIDE = 4
B16_DATA_NUM_PER_BLOCK, B16_DATA_NUM_PER_REPEAT = 16, 128
B32_DATA_NUM_PER_BLOCK, B32_DATA_NUM_PER_REPEAT = 8, 64


class KernelMetaType(IntEnum):
    """The cores that a kernel runs on. Those with a cube core are named, but not modelled."""

    KERNEL_TYPE_AIV_ONLY = 0
    KERNEL_TYPE_AIC_ONLY = 1
    KERNEL_TYPE_MIX_AIV_1_0 = 2
    KERNEL_TYPE_MIX_AIC_1_0 = 3
    KERNEL_TYPE_MIX_AIC_1_1 = 4
    KERNEL_TYPE_MIX_AIC_1_2 = 5
    KERNEL_TYPE_AICORE = 6
    KERNEL_TYPE_VECTORCORE = 7
    KERNEL_TYPE_MIX_AICORE = 8
    KERNEL_TYPE_MIX_VECTOR_CORE = 9
    KERNEL_TYPE_MAX = 10


(
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
    KERNEL_TYPE_AICORE,
    KERNEL_TYPE_VECTORCORE,
    KERNEL_TYPE_MIX_AICORE,
    KERNEL_TYPE_MIX_VECTOR_CORE,
    KERNEL_TYPE_MAX,
) = KernelMetaType


def KERNEL_TASK_TYPE_DEFAULT(value: KernelMetaType) -> None:
    """Say which cores the kernel runs on: here, vector cores only."""
    if value not in (KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_MIX_AIV_1_0):
        not_modelled(f"a kernel of {KernelMetaType(value).name}")


def ASSERT(x: Any) -> None:
    """An assertion of the vendor's debug build. The device leaves it out; `ascendc_assert` works there too."""
    if not isinstance(x, Unknown) and not x:
        current_core().report(
            "portability", "this ASSERT fails: the device goes on, but the debug build aborts"
        )


def static_cast(ctype: Any, value: Any) -> Any:
    """C++'s `static_cast<ctype>(value)`, to a C integer, an element type or an enum. Integers wrap silently."""
    if isinstance(ctype, type) and issubclass(ctype, CInt):
        whole = isinstance(value, Integral | np.bool_ | Unknown)
        return ctype.wrap(value) if whole else ctype(value)  # C++ leaves a float that does not fit undefined
    if ctype is event_t or isinstance(ctype, EnumMeta):
        return ctype(as_int(value, "the value of a static_cast"))
    return element(value, as_dtype(ctype))


def event_t(value: int) -> int:
    """The cast to an event id."""
    return as_int(value, "an event id")


TEventID = event_t
