"""The CTRL register, bit by bit, and the state in which a kernel starts."""

import dataclasses
from typing import Any

from npusim.ascendc.decode.arguments import as_int, require, require_register_based, within
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.types.enums import OverrideStrategy
from npusim.machine.context import current_core
from npusim.machine.core import Core
from npusim.machine.registers import DEFAULT_CTRL, FULL_MASK, Atomic
from npusim.numerics.dtypes import F16, as_dtype

#: Bits 6 to 8 count through these, and bits 9 and 10 through the operations.
_ATOMIC_TYPES = (None, "float32", "float16", "int16", "int32", "int8", "bfloat16")
_ATOMIC_OPERATIONS = ("Add", "Max", "Min")
_TYPE, _OPERATION, _LAST_ATOMIC = 6, 9, 10
_NO_FLOAT_SATURATION, _INTEGER_SATURATION, _WRAP_CASTS, _GLOBAL_SATURATION = 48, 53, 59, 60
_SINGLE_BITS = (45, _NO_FLOAT_SATURATION, 50, _INTEGER_SATURATION, _WRAP_CASTS, _GLOBAL_SATURATION)


def _read(core: Core) -> int:
    """The register. Saturation and atomic mode are kept where their own calls put them."""
    word, atomic = core.registers.ctrl, core.registers.atomic
    word |= (not core.rules.saturate) << _NO_FLOAT_SATURATION | core.rules.wrap_casts << _WRAP_CASTS
    if atomic:
        word &= ~(3 << _OPERATION)
        word |= _ATOMIC_TYPES.index(atomic.dtype.name) << _TYPE
        word |= _ATOMIC_OPERATIONS.index(atomic.operation) << _OPERATION
    return word


def _write(core: Core, word: int) -> None:
    if word >> _INTEGER_SATURATION & 1:
        not_modelled("saturating integer arithmetic (bit 53 of CTRL)")
    kind, operation = word >> _TYPE & 7, word >> _OPERATION & 3
    if kind >= len(_ATOMIC_TYPES) or operation >= len(_ATOMIC_OPERATIONS):
        core.fail(
            "out-of-range", f"bits 6 to 10 of CTRL name no atomic mode: type {kind}, operation {operation}"
        )
    registers = core.registers
    atomic = Atomic(_ATOMIC_OPERATIONS[operation], as_dtype(_ATOMIC_TYPES[kind])) if kind else None
    if atomic and atomic != registers.atomic:
        registers.set_at["atomic"] = core.site()
    registers.atomic = atomic
    registers.ctrl = word & ~(7 << _TYPE | 1 << _NO_FLOAT_SATURATION | 1 << _WRAP_CASTS)
    saturate, wrap = not word >> _NO_FLOAT_SATURATION & 1, bool(word >> _WRAP_CASTS & 1)
    if (saturate, wrap) != (core.rules.saturate, core.rules.wrap_casts):
        core.set_rules(dataclasses.replace(core.rules, saturate=saturate, wrap_casts=wrap))


def read_bit(core: Core, bit: int) -> int:
    return _read(core) >> bit & 1


def write_bit(core: Core, bit: int, value: int) -> None:
    _write(core, _read(core) & ~(1 << bit) | value << bit)


def _field(core: Core, name: str, start: int, end: int, writing: bool) -> int:
    """The mask of bits `start` to `end`, if the vendor's header compiles the call."""
    start, end = as_int(start, "startBit"), as_int(end, "endBit")
    if not core.soc.register_based:
        legal, which = start == end == _NO_FLOAT_SATURATION, "bit 48"
    elif writing:
        legal = _TYPE <= start <= end <= _LAST_ATOMIC or (start == end and start in _SINGLE_BITS)
        which = f"bits within 6 to 10, or one of {', '.join(map(str, _SINGLE_BITS))}"
    else:
        legal, which = 0 <= start <= end < 64, "bits within 0 to 63"
    if not legal:
        core.fail("unsupported", f"{name} of bits {start} to {end}: on {core.soc.name} it takes {which}")
    return (2 << end) - (1 << start)


def GetCtrlSpr(startBit: int, endBit: int) -> int:
    """Bits `startBit` to `endBit` of CTRL."""
    core = current_core()
    return (_read(core) & _field(core, "GetCtrlSpr", startBit, endBit, False)) >> startBit


def SetCtrlSpr(startBit: int, endBit: int, value: int) -> None:
    """Set bits of CTRL: 48 turns float saturation off. On ascend950, 6 to 10 are the atomic mode, 59 makes
    casts to integers wrap, and with 60 clear each register-level Cast follows its own SatMode."""
    core, value = current_core(), as_int(value, "SetCtrlSpr's value")
    field = _field(core, "SetCtrlSpr", startBit, endBit, True)
    within(core, value, 0, field >> startBit, "SetCtrlSpr's value", "the rest spills into the bits above")
    _write(core, _read(core) & ~field | value << startBit & field)


def ResetCtrlSpr(startBit: int, endBit: int) -> None:
    """Give bits of CTRL the header's defaults. That of bit 48 turns float saturation on. ascend950 only."""
    core = current_core()
    require_register_based(core, "ResetCtrlSpr")
    field = _field(core, "ResetCtrlSpr", startBit, endBit, True)
    _write(core, _read(core) & ~field | DEFAULT_CTRL & field)


def SetSaturationStrategy(strategy: OverrideStrategy) -> None:
    """Whether a register-level Cast follows its own SatMode (USE_API) or CTRL. ascend950 only."""
    core = current_core()
    require_register_based(core, "SetSaturationStrategy")
    write_bit(core, _GLOBAL_SATURATION, int(OverrideStrategy(strategy)))


def GetSaturationStrategy() -> OverrideStrategy:
    """What SetSaturationStrategy last set: bit 60 of CTRL."""
    core = current_core()
    require_register_based(core, "GetSaturationStrategy")
    return OverrideStrategy(read_bit(core, _GLOBAL_SATURATION))


def SetAtomicType(dtype: Any) -> None:
    """Turn atomic mode on for `dtype`, with the operation that is set: at first, adding."""
    core, element_type = current_core(), as_dtype(dtype)
    require(core, "SetAtomicAdd", element_type)
    _write(core, _read(core) & ~(7 << _TYPE) | _ATOMIC_TYPES.index(element_type.name) << _TYPE)


def InitSocState() -> None:
    """Turn atomics and counter mode off and every lane on, as making a TPipe does. On ascend950 it also ends
    loop mode, sets the dequantisation scale to 1, and resets all of CTRL but float saturation."""
    core = current_core()
    registers = core.registers
    registers.mask, registers.atomic = FULL_MASK, None
    if core.soc.register_based:
        registers.loops.clear()
        registers.deq_scale = F16.type(1)
        if registers.ctrl != DEFAULT_CTRL or core.rules.wrap_casts:
            _write(core, DEFAULT_CTRL | _read(core) & 1 << _NO_FLOAT_SATURATION)
