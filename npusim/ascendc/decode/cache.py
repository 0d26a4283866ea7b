"""Decoding a call once. Keys are values, so a fresh handle on the same bytes finds the same instruction."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from npusim.ascendc.decode.lanes import Lanes
from npusim.ascendc.types.structs import Struct
from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.machine.core import Core

T = TypeVar("T")

#: These stand in a key as they are. Every other value is paired with its type, so that True is not taken for 1.
_PLAIN = frozenset({int, str, type(None), Lanes})
_MISSING: Any = object()


def decoded(core: Core, decoder: Callable[..., T], *arguments: Any) -> T:
    """`decoder(core, *arguments)`, worked out once for the calls of a loop. One that reports a finding is not kept.

    The decoder may depend on its arguments, the chip and `core.rules`, but on no register: pass a register's
    value in. Of a GlobalTensor it may use the allocation and dtype; the address goes to `Core.execute`.
    """
    values = [a.key if type(a) is LocalTensor else a if type(a) in _PLAIN else _value(a) for a in arguments]
    key = (decoder, *values)
    known = core.cache.calls.get(key, _MISSING)
    if known is _MISSING:  # the decoder gets copies of the handles, which the kernel may move later
        return core.cache.add(
            key,
            decoder,
            core,
            *[LocalTensor.over(*a.key) if type(a) is LocalTensor else a for a in arguments],
        )
    return known


def decoded_copy(core: Core, decoder: Callable[..., T], dst: Any, src: Any, fields: Hashable) -> T:
    """`decoded`, at less cost, for two tensors and `fields` that hold only checked integers and enum members."""
    try:
        key = (decoder, dst.key, src.key, fields)
    except AttributeError:  # no tensor: the decoder says so
        return decoder(core, dst, src, fields)
    return core.cache.calls.get(key) or core.cache.add(key, decoder, core, dst, src, fields)


def _value(argument: Any) -> Any:
    if isinstance(argument, LocalTensor | GlobalTensor):
        return argument.key
    if isinstance(argument, tuple | list):
        return type(argument), *[a if type(a) in _PLAIN else _value(a) for a in argument]
    if isinstance(argument, Struct):
        return type(argument), argument.values
    if isinstance(argument, float | np.generic):  # -0.0 equals 0.0, and a NaN nothing
        return type(argument), np.asarray(argument).tobytes()
    return type(argument), argument
