"""For tiling functions: how much scratch to give a library function.

Each query returns `(maxValue, minValue)` in bytes: the most that is of use, and the least that is advised.
A shape is a sequence of lengths, and `ascendcPlatform` is `ctx.soc`.
"""

import math
from collections.abc import Iterable
from typing import Any, Protocol

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.library.configs import algorithm_of
from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError
from npusim.machine.context import current_soc
from npusim.numerics.library.advice import advice, broadcast_advice, power_advice

Shape = Iterable[int] | int
Sizes = tuple[int, int]


class Query(Protocol):
    def __call__(self, srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes: ...


def _lengths(shape: Shape) -> tuple[int, ...]:
    lengths = tuple(as_int(n, "a length") for n in (shape if isinstance(shape, Iterable) else [shape]))
    if min(lengths, default=0) < 0:
        raise InputError(f"a shape has no negative lengths, but this one is {lengths}")
    return lengths


def type_size(typeSize: int, legal: tuple[int, ...]) -> int:
    size = as_int(typeSize, "typeSize")
    if size not in legal:
        raise InputError(
            f"typeSize is the bytes of one element, here {' or '.join(map(str, legal))}, not {size}"
        )
    return size


def chip_for(query: str, soc: Soc | str | None) -> Soc:
    """The chip that is named, else that of the running tiling function."""
    chip = current_soc() if soc is None else load_soc(soc)
    if chip is None:
        raise InputError(f"{query} depends on the chip: call it in a tiling function, or pass soc=")
    return chip


def _query(name: str, type_sizes: tuple[int, ...] = (2, 4)) -> Query:
    def query(srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes:
        return advice(name, math.prod(_lengths(srcShape)), type_size(typeSize, type_sizes), isReuseSource)

    query.__name__ = query.__qualname__ = f"Get{name}MaxMinTmpSize"
    query.__doc__ = f"The (most useful, least advised) bytes of scratch for {name} on a source of this shape."
    return query


GetTanMaxMinTmpSize = _query("Tan")
GetAsinMaxMinTmpSize = _query("Asin")
GetAcosMaxMinTmpSize = _query("Acos")
GetAtanMaxMinTmpSize = _query("Atan")
GetTanhMaxMinTmpSize = _query("Tanh")
GetAsinhMaxMinTmpSize = _query("Asinh")
GetAcoshMaxMinTmpSize = _query("Acosh")
GetSigmoidMaxMinTmpSize = _query("Sigmoid")
GetErfMaxMinTmpSize = _query("Erf")
GetLogMaxMinTmpSize = _query("Log")
GetLog2MaxMinTmpSize = _query("Log2")
GetLog10MaxMinTmpSize = _query("Log10")
GetFloorMaxMinTmpSize = _query("Floor")
GetCeilMaxMinTmpSize = _query("Ceil")
GetTruncMaxMinTmpSize = _query("Trunc")
GetSignMaxMinTmpSize = _query("Sign", (2, 4, 8))


def GetSinMaxMinTmpSize(*arguments: Any, **keywords: Any) -> Sizes:
    """`(srcShape, typeSize, isReuseSource=False)`: the scratch for Sin. A SinConfig may come first."""
    return _sine("Sin", *arguments, **keywords)


def GetCosMaxMinTmpSize(*arguments: Any, **keywords: Any) -> Sizes:
    """`(srcShape, typeSize, isReuseSource=False)`: the scratch for Cos. A CosConfig may come first."""
    return _sine("Cos", *arguments, **keywords)


def _sine(name: str, *arguments: Any, config: Any = None, **keywords: Any) -> Sizes:
    if arguments and hasattr(arguments[0], "algo"):
        config, arguments = arguments[0], arguments[1:]
    if config is None:
        return _query(name)(*arguments, **keywords)

    def with_config(srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes:
        size = 8 * -(-math.prod(_lengths(srcShape)) // 32) * 32 + 32 if algorithm_of(name, config) else 0
        return size, size

    return with_config(*arguments, **keywords)


def GetRoundMaxMinTmpSize(
    ascendcPlatform: Soc | str, srcShape: Shape, typeSize: int, isReuseSource: bool = False
) -> Sizes:
    """The (most useful, least advised) bytes of scratch for Round."""
    sizes = _query("Round")(srcShape, typeSize)
    return sizes if load_soc(ascendcPlatform).rules.library == "memory" else (0, 0)


def GetPowerMaxMinTmpSize(
    srcShape1: Shape,
    srcShape2: Shape,
    typeIsInt: bool,
    typeSize: int,
    isReuseSource: bool = False,
    *,
    soc: Soc | str | None = None,
) -> Sizes:
    """The (most useful, least advised) bytes of scratch for Power, where the shape (1,) means a scalar.

    Outside a tiling function it needs `soc`.
    """
    chip = chip_for("GetPowerMaxMinTmpSize", soc)
    tensors = [shape for shape in map(_lengths, (srcShape1, srcShape2)) if shape != (1,)]
    count, size = math.prod(tensors[0]) if tensors else 1, type_size(typeSize, (1, 2, 4))
    if chip.rules.library == "memory":
        return power_advice(count, size, typeIsInt, len(tensors) < 2)
    return (0, 0) if typeIsInt else (12 * count, 12 * count)


def GetBroadCastMaxMinTmpSize(
    ascendcPlatform: Soc | str, srcShape: Shape, dstShape: Shape, typeSize: int, isReuseSource: bool = False
) -> Sizes:
    """The (most useful, least advised) bytes of scratch for BroadCast, from shapes of 1 or 2 dimensions."""
    if load_soc(ascendcPlatform).rules.library == "register":
        return 0, 0
    source, target = _lengths(srcShape), _lengths(dstShape)
    if len(source) != len(target) or len(source) not in (1, 2):
        raise InputError(f"BroadCast takes two shapes of one dimension or of two, not {source} and {target}")
    return broadcast_advice(source, target, type_size(typeSize, (1, 2, 4)))


def GetArangeMaxMinTmpSize() -> Sizes:
    """Arange needs no scratch."""
    return 0, 0


GetArithProgressionMaxMinTmpSize = GetArangeMaxMinTmpSize
