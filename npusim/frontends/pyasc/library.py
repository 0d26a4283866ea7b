"""The library calls of `asc.adv` whose arguments are not in AscendC's order, and their tilings."""

import re
from dataclasses import fields
from typing import Any

from npusim import ascendc as ac
from npusim.frontends.pyasc.dtypes import INT32, TYPES
from npusim.frontends.pyasc.structs import Field, Struct
from npusim.frontends.pyasc.values import lower


def _tiling(name: str, record: Any) -> type[Struct]:
    """The Struct with the fields of AscendC's `record`, in snake case."""
    members = {
        re.sub("(?=[A-Z])", "_", field.name).lower(): Field(
            TYPES["float32"] if isinstance(field.default, float) else INT32, field.default
        )
        for field in fields(record)
    }

    def lowered(self: Struct) -> Any:
        return record(*(lower(getattr(self, member)) for member in members))

    return type(name, (Struct,), {**members, "lowered": lowered})


TILINGS = {
    "RmsNormTiling": _tiling("RmsNormTiling", ac.RmsNormTiling),
    "SoftmaxTiling": _tiling("SoftmaxTiling", ac.SoftMaxTiling),
}


def exp(dst: Any, src: Any, count: Any, level: Any, scratch: Any = None, reuse: bool = False) -> None:
    ac.Exp(dst, src, scratch, calCount=count, taylorExpandLevel=level, isReuseSource=reuse)


def quant(*operands: Any, count: Any = None, scratch: Any = None, config: Any = None) -> None:
    ac.AscendQuant(*operands, scratch, count, config=config)


def rmsnorm(
    dst: Any, src: Any, gamma: Any, epsilon: Any, tiling: Any, scratch: Any = None, **flags: bool
) -> None:
    ac.RmsNorm(dst, src, gamma, scratch, epsilon, tiling, **flags)


def softmax(dst: Any, sums: Any, maxima: Any, src: Any, tiling: Any, **options: Any) -> None:
    ac.SoftMax(dst, sums, maxima, src, tiling=tiling, **options)


def axpy(
    dst: Any, src: Any, scalar: Any, calCount: Any = None, sharedTmpBuffer: Any = None, **_: bool
) -> None:
    if calCount is None or sharedTmpBuffer is None:
        raise TypeError("the library's Axpy has one form: give asc.adv.axpy both count and temp_buffer")
    ac.Axpy(dst, src, scalar, sharedTmpBuffer, calCount)
