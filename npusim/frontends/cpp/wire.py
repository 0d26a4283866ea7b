"""The channel's layout, and the tokens that describe a call. include/npusim/channel.h is the other end.

A call reads `name TEMPLATE-ARGUMENTS ; ARGUMENTS [> RESULT]`. A token is one letter, and often a name:

    i u b      signed, unsigned, bool           1 slot      n      null                       no slot
    f<dtype>   any other scalar                 1           c      the chip                   none
    e<enum>    an enum's member                 1           t<dtype>, m<enum.member>  a type  none
    p<dtype>   a pointer                        1           =<name>  names the next value     none
    o<dtype>   an object's handle               1           (<struct> ... )  a struct         its members'
    G<dtype>   GlobalTensor: address, end       2           ( ... )   braces, or an array     its items'
    L<dtype>   LocalTensor: buffer, address, bytes  3       (* ... )  an array of unknown length
    R<kind>    a register's variable            1           P<dtype>  a pair of registers     2
    s<n> r<n>  text, raw bytes                  n / 8

A name that starts with "!" is a message of the runtime, not a call of the user's.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np

FRAMES = 32
TOKENS = FRAMES * 8
SLOTS = 8192
SIZE = 65536
#: The index of the first slot, in words.
FIRST = SLOTS // 8

GM_START, UB_START, UB_END = 15 << 40, 4 << 44, 5 << 44

_SLOTS_OF = {"i": 1, "u": 1, "b": 1, "f": 1, "e": 1, "p": 1, "o": 1, "R": 1, "P": 2, "G": 2, "L": 3}


class Channel:
    """The memory that one running piece of C++ shares with Python."""

    def __init__(self) -> None:
        self.memory = mmap.mmap(-1, SIZE, mmap.MAP_PRIVATE)  # its slices are bytes, in one step
        self.bytes = memoryview(self.memory)
        self.words = self.bytes.cast("Q")
        self.views = _Views(self.memory)

    def frames(self) -> list[int]:
        """The return addresses of the last message, innermost first."""
        return list(takewhile(bool, self.words[:FRAMES]))


class _Views(dict[np.dtype, np.ndarray]):
    """The channel as an array of each dtype, through which a scalar keeps its very bits."""

    def __init__(self, memory: mmap.mmap) -> None:
        self._memory = memory

    def __missing__(self, dtype: np.dtype) -> np.ndarray:
        view = self[dtype] = np.frombuffer(self._memory, dtype)
        return view


class Value(NamedTuple):
    """A token, the index of its first slot, and the values inside it if it is a group."""

    kind: str
    name: str
    slot: int
    items: tuple[Value, ...] = ()


class Message(NamedTuple):
    name: str
    template: list[Value]
    arguments: list[Value]
    result: Value | None
    #: For `struct.unpack`: a letter for each slot.
    layout: str


def parse(tokens: bytes) -> Message:
    name, *rest = tokens.decode("ascii").split()
    stream, layout = iter(rest), list[str]()
    template = _values(stream, layout, ";")
    arguments = _values(stream, layout, ">")
    return Message(name, template, arguments, next(iter(_values(stream, layout, "")), None), "".join(layout))


def _values(stream: Iterator[str], layout: list[str], end: str) -> list[Value]:
    values = []
    for token in stream:
        if token == end:
            break
        kind, name, slot = token[0], token[1:], len(layout)
        count = -(-int(name) // 8) if kind in "sr" else _SLOTS_OF.get(kind, 0)
        layout += ("Q" if kind in "upG" else "q") * count
        values.append(Value(kind, name, slot, tuple(_values(stream, layout, ")")) if kind == "(" else ()))
    return values
