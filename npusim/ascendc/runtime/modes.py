"""Calls that set a core's control registers: the mask, atomic mode, saturation and the dequantisation scale."""

from typing import Any

import numpy as np

from npusim.ascendc.decode.arguments import element, require, require_register_based
from npusim.ascendc.decode.lanes import REPEAT, mask_of
from npusim.ascendc.runtime.control import read_bit, write_bit
from npusim.ascendc.types.enums import MaskMode, SaturationMode
from npusim.ascendc.vector.dequant import set_quantisation
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.memory.unknown import Unknown
from npusim.machine.registers import FULL_MASK, Atomic, Mask
from npusim.numerics.dtypes import F16, as_dtype

#: What to pass as a mask with `isSetMask=False`.
MASK_PLACEHOLDER = 0
MASK_PLACEHOLDER_LIST = (0, 0)


def SetMaskCount() -> None:
    """Counter mode: the mask is the total number of elements, and `repeatTime` is ignored."""
    core = current_core()
    core.registers.mask = core.registers.mask._replace(counter=True)
    core.registers.set_at["counter"] = core.site()


def SetMaskNorm() -> None:
    """Normal mode: the mask picks the lanes of each repeat."""
    registers = current_core().registers
    registers.set_mask(registers.mask._replace(counter=False))


def SetVectorMask(*arguments: Any, mode: MaskMode | None = None, **named: int) -> None:
    """`(dtype, [mode,] len)` or `(dtype, [mode,] maskHigh, maskLow)`: set the mask for calls with `isSetMask=False`.

    The high word comes first, unlike in a call's own mask. Only with `MaskMode.COUNTER` is `len` stored as a
    number; otherwise it becomes that many one bits, in counter mode too.
    """
    core = current_core()
    words = [given for given in arguments if not isinstance(given, type | np.dtype | str | MaskMode)]
    dtype = next((as_dtype(given) for given in arguments if isinstance(given, type | np.dtype | str)), F16)
    mode = next((given for given in arguments if isinstance(given, MaskMode)), mode)
    words += [named.pop(name) for name in ("len", "maskHigh", "maskLow") if name in named]
    if named or len(words) not in (1, 2):
        raise TypeError("write SetVectorMask(dtype, len) or SetVectorMask(dtype, maskHigh, maskLow)")
    per_repeat = max(REPEAT // dtype.itemsize, 128 if len(words) == 2 else 0)
    extent = words[::-1] if len(words) == 2 else words[0]
    core.registers.set_mask(mask_of(core, extent, per_repeat, mode == MaskMode.COUNTER))


def ResetMask() -> None:
    """Turn every lane on."""
    registers = current_core().registers
    registers.set_mask(Mask(registers.mask.counter, FULL_MASK.bits))


def _set_atomic(operation: str, dtype: Any) -> None:
    core, dtype = current_core(), as_dtype(dtype)
    require(core, f"SetAtomic{operation}", dtype)
    core.registers.atomic = Atomic(operation, dtype)
    core.registers.set_at["atomic"] = core.site()


def SetAtomicAdd(dtype: Any) -> None:
    """Make every copy into GM add to what is there. GM is not cleared first."""
    _set_atomic("Add", dtype)


def SetAtomicMax(dtype: Any) -> None:
    """Make every copy into GM keep the larger value."""
    _set_atomic("Max", dtype)


def SetAtomicMin(dtype: Any) -> None:
    """Make every copy into GM keep the smaller value."""
    _set_atomic("Min", dtype)


def SetAtomicNone() -> None:
    """Make copies into GM plain stores again."""
    current_core().registers.atomic = None


DisableDmaAtomic = SetAtomicNone


def SetDeqScale(
    scale: Any = None, offset: Any = None, signMode: Any = None, *, vdeq: Any = None, vdeqInfo: Any = None
) -> None:
    """Set the float16 factor from int32 to float16. `(scale, offset, signMode)` and `(vdeq, vdeqInfo)` serve a
    CastDequant to 8 bits."""
    core = current_core()
    if offset is not None or vdeqInfo is not None:
        set_quantisation(
            core, *(each for each in (scale, vdeq, offset, vdeqInfo, signMode) if each is not None)
        )
        return
    if not core.soc.register_based:  # one register serves every form
        core.registers.deq_config = None
    value = element(scale, F16)
    if isinstance(value, Unknown):
        value = value.use("becomes the dequantisation scale") if value.origin else F16.type(1)
    core.registers.deq_scale = value


#: For each mode, its bit of CTRL, and the value with which that saturates.
_SATURATION = {
    SaturationMode.FLOAT: (48, 0),
    SaturationMode.FLOAT8: (50, 0),
    SaturationMode.INT: (53, 1),
    SaturationMode.CAST: (59, 0),
}


def _saturation(core: Core, mode: SaturationMode) -> tuple[int, int]:
    if mode == SaturationMode.FLOAT8:
        require_register_based(core, "SaturationMode.FLOAT8")
    return _SATURATION[SaturationMode(mode)]


def SetSaturationFlag(mode: SaturationMode, enableSat: bool) -> None:
    """FLOAT: saturate 16-bit results, with no infinity or NaN. CAST: clamp integer results instead of wrapping.
    FLOAT8: a saturating cast to an 8-bit float turns NaN into 0. INT is not modelled when on."""
    core = current_core()
    bit, on = _saturation(core, mode)
    write_bit(core, bit, on if enableSat else 1 - on)


def GetSaturationFlag(mode: SaturationMode) -> bool:
    """What SetSaturationFlag last set for `mode`."""
    core = current_core()
    bit, on = _saturation(core, mode)
    return read_bit(core, bit) == on
