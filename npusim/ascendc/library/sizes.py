"""For tiling functions: how much scratch to give a library function.

Each query returns `(maxValue, minValue)` in bytes: the most that is of use, and the least that is advised.
A shape is a sequence of lengths, and `ascendcPlatform` is `ctx.soc`.
"""

import math
from collections.abc import Iterable
from typing import Any, Protocol

from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.library.configs import algorithm_of
from npusim.ascendc.spelling import cpp
from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError
from npusim.machine.context import current_soc
from npusim.numerics.library.advice import advice, broadcast_advice, power_advice
from npusim.numerics.library.scratch import align

Shape = Iterable[int] | int
Sizes = tuple[int, int]


class Query(Protocol):
    def __call__(self, srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes: ...


def lengths(shape: Shape) -> tuple[int, ...]:
    found = tuple(as_int(n, "a length") for n in (shape if isinstance(shape, Iterable) else [shape]))
    if min(found, default=0) < 0:
        raise InputError(f"a shape has no negative lengths, but this one is {found}")
    return found


def shape_of(shape: Shape, axes: str) -> tuple[int, ...]:
    """The first lengths of a shape that is not empty, one for each of the named axes."""
    found, rank = lengths(shape), axes.count(",") + 1
    if len(found) < rank or not all(found[:rank]):
        raise InputError(f"expected a shape ({axes}) with no length of 0, not {found}")
    return found[:rank]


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


def library_of(soc: Soc | str | None) -> str | None:
    """The kind of library of the chip that is named, else of the running tiling function's, if there is one."""
    chip = current_soc() if soc is None else load_soc(soc)
    return None if chip is None else "register" if chip.register_based else "memory"


def for_chip(soc: Soc | str | None, memory: int, register: int) -> int:
    """The size for that chip's kind of library. Where no chip is known, the size that does for both."""
    return {"memory": memory, "register": register, None: max(memory, register)}[library_of(soc)]


def _query(name: str, type_sizes: tuple[int, ...] = (2, 4)) -> Query:
    def query(srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes:
        return advice(name, math.prod(lengths(srcShape)), type_size(typeSize, type_sizes), isReuseSource)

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
GetSinhMaxMinTmpSize = _query("Sinh")
GetCoshMaxMinTmpSize = _query("Cosh")
GetAtanhMaxMinTmpSize = _query("Atanh")
GetErfcMaxMinTmpSize = _query("Erfc")
GetFracMaxMinTmpSize = _query("Frac")
GetFmodMaxMinTmpSize = _query("Fmod")
GetXorMaxMinTmpSize = _query("Xor")
GetExpMaxMinTmpSize = cpp(returns="bool", out=2)(_query("Exp"))
GetAxpyMaxMinTmpSize = _query("Axpy")
GetGeluMaxMinTmpSize = _query("Gelu")
GetSwiGLUMaxMinTmpSize = cpp(out_at=2)(_query("SwiGLU"))
GetGeGLUMaxMinTmpSize = _query("GeGLU")
GetReGluMaxMinTmpSize = _query("ReGlu")


def GetGeluMaxTmpSize(srcShape: Shape, typeSize: int) -> int:
    """The most scratch that is of use to Gelu, FasterGelu and FasterGeluV2."""
    return GetGeluMaxMinTmpSize(srcShape, typeSize)[0]


def GetGeluMinTmpSize(srcShape: Shape, typeSize: int) -> int:
    """The least scratch that is advised for Gelu, FasterGelu and FasterGeluV2."""
    return GetGeluMaxMinTmpSize(srcShape, typeSize)[1]


def GetSiluTmpSize(srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes:
    """Silu and Swish need no scratch."""
    return 0, 0


GetSwishTmpSize = GetSiluTmpSize


def GetClampMaxMinTmpSize(srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes:
    """The (most, least) bytes of scratch that are advised for ClampMax and ClampMin, which use none."""
    least = 256 // type_size(typeSize, (2, 4))
    return max(math.prod(lengths(srcShape)), least), least


def GetRintMaxMinTmpSize(
    ascendcPlatform: Soc | str, srcShape: Shape, typeSize: int, isReuseSource: bool = False
) -> Sizes:
    """Rint, Where, IsNan, IsInf and Fma need no scratch."""
    return 0, 0


GetWhereMaxMinTmpSize = GetIsNanMaxMinTmpSize = GetIsInfMaxMinTmpSize = GetFmaMaxMinTmpSize = (
    GetRintMaxMinTmpSize
)


def GetSinCosMaxMinTmpSize(
    ascendcPlatform: Soc | str, srcShape: Shape, typeSize: int, isReuseSource: bool = False
) -> Sizes:
    """The bytes of scratch for SinCos, twice."""
    return (_full_range_bytes(srcShape),) * 2


def _full_range_bytes(shape: Shape) -> int:
    return 8 * align(math.prod(lengths(shape)), 32) + 32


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
        size = _full_range_bytes(srcShape) if algorithm_of(name, config) else 0
        return size, size

    return with_config(*arguments, **keywords)


def GetRoundMaxMinTmpSize(
    ascendcPlatform: Soc | str, srcShape: Shape, typeSize: int, isReuseSource: bool = False
) -> Sizes:
    """The (most useful, least advised) bytes of scratch for Round."""
    sizes = _query("Round")(srcShape, typeSize)
    return sizes if not load_soc(ascendcPlatform).register_based else (0, 0)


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
    tensors = [shape for shape in map(lengths, (srcShape1, srcShape2)) if shape != (1,)]
    count, size = math.prod(tensors[0]) if tensors else 1, type_size(typeSize, (1, 2, 4))
    if not chip.register_based:
        return power_advice(count, size, typeIsInt, len(tensors) < 2)
    return (0, 0) if typeIsInt else (12 * count, 12 * count)


def GetBroadCastMaxMinTmpSize(
    ascendcPlatform: Soc | str, srcShape: Shape, dstShape: Shape, typeSize: int, isReuseSource: bool = False
) -> Sizes:
    """The (most useful, least advised) bytes of scratch for BroadCast, from shapes of 1 or 2 dimensions."""
    if load_soc(ascendcPlatform).register_based:
        return 0, 0
    source, target = lengths(srcShape), lengths(dstShape)
    if len(source) != len(target) or len(source) not in (1, 2):
        raise InputError(f"BroadCast takes two shapes of one dimension or of two, not {source} and {target}")
    return broadcast_advice(source, target, type_size(typeSize, (1, 2, 4)))


def GetArangeMaxMinTmpSize() -> Sizes:
    """Arange needs no scratch."""
    return 0, 0


GetArithProgressionMaxMinTmpSize = GetArangeMaxMinTmpSize
