"""C's fixed-width integers, `int8_t` to `uint64_t`, which report a wrap instead of hiding it.

They follow C: operands narrower than 32 bits become `int32_t`, the wider or unsigned operand gives the
result's type, `/` and `//` truncate, `%` takes the dividend's sign, and `x += y` keeps the type of x.
A Python `int` counts as a literal: `int32_t` if it fits, else 64 bits. A NumPy integer counts as its C type.
"""

import numbers
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from npusim.machine import context
from npusim.machine.memory.unknown import Unknown

_new = int.__new__
_plain = int.__index__
_Method = Callable[[Any, Any], Any]
#: Takes the result's type and the two operands as plain ints.
_Rule = Callable[[type["CInt"], int, int], Any]


def _overflow(what: str, exact: int, ctype: type["CInt"]) -> "CInt":
    """Reports that the device would not get `exact`, and returns what it gets if the run goes on."""
    result = ctype.wrap(exact)
    if exact < 0 and not ctype.signed:
        advice = "use a signed type, or make sure first that the value is not negative"
    elif ctype.bits < 64:
        advice = "use a wider type, of 64 bits, before the value grows"
    else:
        advice = "no integer type is wider, so scale the operands down first"
    if (core := context.CORE.get()) is None or core.device.has_ac:
        advice += f"\nif the wrap is meant, write ac.static_cast(ac.{ctype.__name__}, value) on a plain int"
    context.report(
        "integer-overflow",
        f"{what} is {exact}, but {ctype.__name__} holds {ctype.min} to {ctype.max}, "
        f"so the device gets {result}; {advice}",
    )
    return result


def _quotient(a: int, b: int) -> int:
    floor = a // b
    return floor + 1 if floor < 0 and floor * b != a else floor


def _remainder(a: int, b: int) -> int:
    return a - _quotient(a, b) * b


def _checked(symbol: str, exact: Callable[[int, int], int]) -> _Rule:
    def rule(ctype: type[CInt], a: int, b: int) -> CInt:
        value = exact(a, b)
        if ctype.min <= value <= ctype.max:
            return _new(ctype, value)
        return _overflow(f"{a} {symbol} {b}", value, ctype)

    return rule


def _dividing(symbol: str, exact: Callable[[int, int], int]) -> _Rule:
    """Unlike a sum, a quotient changes when C turns a negative operand into an unsigned one."""

    def rule(ctype: type[CInt], a: int, b: int) -> CInt:
        value = exact(a, b)
        device = value if ctype.signed else exact(a & ctype.max, b & ctype.max)
        if device == value <= ctype.max:
            return _new(ctype, value)
        if ctype.signed:
            return _overflow(f"{a} {symbol} {b}", value, ctype)
        _report_mixed(a, symbol, b, ctype, value, device)
        return _new(ctype, device)

    return rule


def _report_mixed(a: int, symbol: str, b: int, ctype: type["CInt"], exact: int, device: int) -> None:
    context.report(
        "integer-overflow",
        f"{a} {symbol} {b} is {exact}, but C first turns {min(a, b)} into the {ctype.__name__} "
        f"{min(a, b) & ctype.max}, so the device gets {device}; make both operands signed",
    )


def _bitwise(exact: Callable[[int, int], int]) -> _Rule:
    return lambda ctype, a, b: ctype.wrap(exact(a, b))


def _shifting(symbol: str, exact: Callable[[int, int], int]) -> _Rule:
    def rule(ctype: type[CInt], a: int, b: int) -> CInt:
        if not 0 <= b < ctype.bits:
            context.report(
                "integer-overflow",
                f"{a} {symbol} {b} is undefined in C, as {ctype.__name__} shifts by 0 to {ctype.bits - 1}; "
                "widen the left operand to 64 bits, or treat this count apart",
            )
        return ctype.wrap(exact(a, b % ctype.bits))

    return rule


def _type_of(value: Any) -> type["CInt"] | None:
    """The C type of an operand, if it has one."""
    if isinstance(value, CInt):
        return type(value)
    if isinstance(value, WideIndex):
        return int64_t
    if isinstance(value, int | np.bool_):
        return next(
            (ctype for ctype in (int32_t, int64_t, uint64_t) if ctype.min <= value <= ctype.max), None
        )
    return _BY_DTYPE.get(value.dtype) if isinstance(value, np.integer) else None


def _methods(rule: _Rule, plain: _Method, shift: bool = False) -> tuple[_Method, _Method, _Method]:
    """The forms `x op y`, `y op x` and `x op= y`. `plain` serves an operand that is no C integer."""

    def general(a: Any, b: Any) -> Any:
        left, right = _type_of(a), _type_of(b)
        if left and right:
            left, right = left._promoted, right._promoted
            return rule(left if shift or left._rank >= right._rank else right, int(a), int(b))
        other = b if left else a
        if isinstance(other, numbers.Number | np.generic):
            return plain(int(a), b) if left else plain(a, int(b))
        return NotImplemented

    def forward(self: CInt, other: Any) -> Any:
        kind = type(other)
        if kind is type(self) or (kind is int and -0x80000000 <= other <= 0x7FFFFFFF):
            return rule(self._promoted, _plain(self), _plain(other))
        return general(self, other)

    def reflected(self: CInt, other: Any) -> Any:
        if type(other) is int and -0x80000000 <= other <= 0x7FFFFFFF and not shift:
            return rule(self._promoted, other, _plain(self))
        return general(other, self)

    def in_place(self: CInt, other: Any) -> Any:
        result = forward(self, other)
        if type(result) is type(self) or not isinstance(result, numbers.Real):
            return result
        return self.wrap(result) if plain in _SILENT else type(self)(result)

    return forward, reflected, in_place


def _ordering(symbol: str, exact: _Method) -> _Method:
    """A comparison. Between two C integers, a negative one may turn unsigned first."""

    def compare(self: CInt, other: Any) -> Any:
        a = _plain(self)
        if not isinstance(other, CInt):
            return exact(a, other)
        b = _plain(other)
        if a < 0 or b < 0:
            ctype = max(self._promoted, other._promoted, key=lambda each: each._rank)
            if not ctype.signed and (device := exact(a & ctype.max, b & ctype.max)) != exact(a, b):
                _report_mixed(a, symbol, b, ctype, not device, device)
                return device
        return exact(a, b)

    return compare


def _true_or_truncated(a: Any, b: Any) -> Any:
    return _quotient(a, b) if isinstance(a, int) and isinstance(b, int) else a / b


_SILENT = (operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift)


class CInt(int):
    """The base of the eight types. `uint32_t(x)` checks x; `uint32_t.wrap(x)` keeps its low bits."""

    __slots__ = ()
    bits: ClassVar[int]
    signed: ClassVar[bool]
    min: ClassVar[int]
    max: ClassVar[int]
    dtype: ClassVar[np.dtype]
    _promoted: ClassVar[type["CInt"]]
    _rank: ClassVar[int]

    # Between NumPy's scalars and its arrays: a scalar leaves `np.int32(2) * n` to us, an array does not.
    __array_priority__ = -1.0

    def __init_subclass__(cls, bits: int, signed: bool) -> None:
        cls.bits, cls.signed = bits, signed
        cls.min, cls.max = (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)
        cls.dtype = np.dtype(f"{'i' if signed else 'u'}{bits // 8}")
        cls._promoted = cls if bits >= 32 else int32_t
        cls._rank = bits + (not signed)

    def __new__(cls, value: Any = 0) -> Any:
        if type(value) is not int:
            if isinstance(value, Unknown):
                return cls.wrap(value)
            if isinstance(value, str | bytes):
                raise TypeError(f"{cls.__name__} takes a number, not {value!r}")
            try:
                value = int(value)
            except (OverflowError, ValueError):
                advice = "test for infinity and NaN before the conversion"
                context.report("integer-overflow", f"{value} does not fit {cls.__name__}; {advice}")
                value = cls.max if value > 0 else cls.min if value < 0 else 0
        if cls.min <= value <= cls.max:
            return _new(cls, value)
        return _overflow("the value", value, cls)

    @classmethod
    def wrap(cls, value: Any) -> Any:
        """The low bits of `value`, for a wrap that is meant, as in `uint64_t.wrap(-1)`."""
        if isinstance(value, Unknown):
            return Unknown.apply(cls.wrap, value)
        return _new(cls, ((int(value) - cls.min) & (cls.max - cls.min)) + cls.min)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({_plain(self)})"

    def __neg__(self) -> "CInt":
        return _negated(self._promoted, 0, _plain(self))

    def __pos__(self) -> "CInt":
        return _new(self._promoted, self)

    def __abs__(self) -> "CInt":
        return -self if _plain(self) < 0 else +self

    def __invert__(self) -> "CInt":
        return self._promoted.wrap(~_plain(self))

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __eq__(self, other: object) -> Any:
        return _plain(self) == other

    def __ne__(self, other: object) -> Any:
        return _plain(self) != other

    __hash__ = int.__hash__
    __str__ = int.__repr__


class WideIndex(int):
    """A plain int, except that it counts as `int64_t` beside a C integer, as GetBlockIdx() does in C."""

    __slots__ = ()


def _widening(name: str) -> _Method:
    plain = getattr(int, name)
    return lambda self, other: (
        getattr(int64_t(self), name)(other) if isinstance(other, CInt) else plain(self, other)
    )


_negated = _checked("-", operator.sub)
_OPERATORS = {
    "add": _methods(_checked("+", operator.add), operator.add),
    "sub": _methods(_checked("-", operator.sub), operator.sub),
    "mul": _methods(_checked("*", operator.mul), operator.mul),
    "truediv": _methods(_dividing("/", _quotient), _true_or_truncated),
    "floordiv": _methods(_dividing("/", _quotient), operator.floordiv),
    "mod": _methods(_dividing("%", _remainder), operator.mod),
    "and": _methods(_bitwise(operator.and_), operator.and_),
    "or": _methods(_bitwise(operator.or_), operator.or_),
    "xor": _methods(_bitwise(operator.xor), operator.xor),
    "lshift": _methods(_shifting("<<", operator.lshift), operator.lshift, shift=True),
    "rshift": _methods(_shifting(">>", operator.rshift), operator.rshift, shift=True),
}
for _name, _forms in _OPERATORS.items():
    for _prefix, _method in zip(("", "r", "i"), _forms, strict=True):
        setattr(CInt, f"__{_prefix}{_name}__", _method)
    setattr(WideIndex, f"__{_name}__", _widening(f"__{_name}__"))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    setattr(CInt, f"__{_name}__", _ordering(_symbol, getattr(operator, _name)))


class int32_t(CInt, bits=32, signed=True):
    __slots__ = ()


class uint32_t(CInt, bits=32, signed=False):
    __slots__ = ()


class int64_t(CInt, bits=64, signed=True):
    __slots__ = ()


class uint64_t(CInt, bits=64, signed=False):
    __slots__ = ()


class int8_t(CInt, bits=8, signed=True):
    __slots__ = ()


class uint8_t(CInt, bits=8, signed=False):
    __slots__ = ()


class int16_t(CInt, bits=16, signed=True):
    __slots__ = ()


class uint16_t(CInt, bits=16, signed=False):
    __slots__ = ()


_BY_DTYPE = {ctype.dtype: ctype for ctype in CInt.__subclasses__()}
