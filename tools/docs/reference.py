"""docs/instructions.md: every public call, with its signature, its meaning and its types on each chip."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from npusim import ascendc as ac
from npusim.chips.soc import Soc
from npusim.numerics.dtypes import as_dtype
from npusim.numerics.library.catalog import OTHER_DTYPES
from npusim.numerics.library.element_wise import ELEMENT_WISE
from tools.docs.api import CHIPS, SECTIONS, Entry, entries
from tools.docs.markdown import document, names, table

INTRODUCTION = """
Everything in `from npusim import ascendc as ac`. Names, argument order and overloads are the vendor's;
[porting.md](porting.md) has the rules, and [fidelity.md](fidelity.md) says how far each result can be trusted.
A vendor name that is not here raises `not-modelled`.

Most vector instructions have two forms. `Add(dst, a, b, count)` works on the first `count` elements.
`Add(dst, a, b, mask, repeatTime, repeatParams)` takes the mask in the place of `count`.

In the lists of types, `f16` is float16, `bf16` is bfloat16, `i8` is int8, `u8` is uint8 and so on. A star marks a
type that only the count form takes. Where source and destination may differ, the type is the source's.
"""
BASIC_GAPS = (
    (
        "`GetProgramCounter`, `GetArchVersion`, `GetSsbufBaseAddr`, `TPipe.GetBaseAddr`",
        "Their values come from the device, or from the vendor's CPU build.",
    ),
    ("`CheckLocalMemoryIA`", "Every access is checked against its own buffer anyway."),
    ("`SetStoreAtomicConfig`, `GetStoreAtomicConfig`", "Atomic write-back of the scalar data cache."),
    ("`ClearSpr` outside a vector function", "`Reg.ClearSpr` is modelled."),
    ("`BilinearInterpolation`, `GetReduceRepeatMaxMinSpr`", "Not written."),
    (
        "`InitBufHandle`, `InitStartBufHandle`, and the rest of `EXTERN_IMPL_BUFPOOL`",
        "A pool of the kernel's own making. `TBufPool` and `LocalMemAllocator` are modelled.",
    ),
    ("`DataCopy` between ND and NZ, by slices, or with `DataCopyEnhancedParams`", "Not written."),
    ("`CrossCoreSetFlag` but for mode 0; `isAIVOnly=False` in `IBSet` and `IBWait`", "They need cube cores."),
    ("`Layout`, `TensorTrait` and the Tensor API", "Not written."),
)
ROUND_MODES = ("NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD")
#: The instructions whose types the chip files list under another name.
LISTED_AS = {
    "InitOutput": "Duplicate",
    "RepeatReduceSum": "WholeReduceSum",
    "ReduceRepeat": "WholeReduceSum",
    "ReduceDataBlock": "BlockReduceSum",
    "ReducePairElem": "PairReduceSum",
}
_SHORT = (("float8_", ""), ("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c"))


def page() -> str:
    sections = [block for section in SECTIONS for block in (f"## {section}", _functions(section))]
    classes = [value for name in sorted(ac.__all__) if inspect.isclass(value := getattr(ac, name))]
    return document(
        "Instruction reference",
        INTRODUCTION,
        *sections,
        "## Casts",
        "The legal round modes, as `RoundMode.CAST_...`. A pair that is not listed is `unsupported` on both chips.",
        _casts(),
        "## Classes",
        *_classes(classes),
        "## Structs",
        "A tuple of the fields may stand for a struct.",
        table(
            ("Struct", "Fields"),
            [(f"`{c.__name__}`", names(inspect.signature(c).parameters)) for c in classes if _is_struct(c)],
        ),
        "## Enums",
        table(
            ("Enum", "Members"),
            [
                (f"`{c.__name__}`", names(c.__members__))
                for c in dict.fromkeys(classes)
                if issubclass(c, Enum)
            ],
        ),
        "## What is left of the basic API",
        "Apart from the cube unit's calls, these are `not-modelled`.",
        table(("Calls", "Remark"), BASIC_GAPS),
    )


def _functions(section: str) -> str:
    chosen = [entry for entry in entries() if entry.section == section]
    chips = CHIPS if any(entry.decides_bits for entry in chosen) else {}
    rows = [
        (_call(entry), _meaning(entry.function), *(types_of(entry, soc) for soc in chips.values()))
        for entry in chosen
    ]
    return table(("Call", "Meaning", *chips), rows)


def _call(entry: Entry) -> str:
    also = f"<br>also {names(entry.names[1:])}" if entry.names[1:] else ""
    return f"**{entry.name}**`{_signature(entry.function)}`{also}"


def _signature(function: Callable[..., Any]) -> str:
    parts: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and not any(part.startswith("*") for part in parts):
            parts.append("*")
        text = str(parameter.replace(annotation=parameter.empty, default=parameter.empty))
        default = parameter.default
        if default is not parameter.empty:
            text += f"={default.name}" if isinstance(default, Enum) else f"={default!r}"
        if parameter.name != "self":
            parts.append(text)
    return f"({', '.join(parts)})"


def _meaning(documented: Any) -> str:
    """The first paragraph of the docstring, without Markdown's emphasis between its multiplications."""
    pieces = " ".join((inspect.getdoc(documented) or "").split("\n\n")[0].split()).split("`")
    pieces[::2] = [piece.replace("*", r"\*") for piece in pieces[::2]]
    return "`".join(pieces)


def types_of(entry: Entry, soc: Soc) -> str:
    name = LISTED_AS.get(entry.name, entry.name)
    if not entry.decides_bits:
        return ""
    if name == "Cast":
        return "[see below](#casts)"
    if name in ELEMENT_WISE:
        legal = in_every_form = tuple(map(as_dtype, ELEMENT_WISE[name].dtypes(soc.rules)))
    elif name in OTHER_DTYPES and name not in soc.dtype_table:
        legal = in_every_form = tuple(map(as_dtype, OTHER_DTYPES[name][soc.register_based]))
    elif name in soc.dtype_table:
        legal, in_every_form = soc.dtypes(name), soc.dtypes(name, count_form=False)
    else:
        raise LookupError(
            f"{soc.family} lists no types for {name}: add it there, or to LISTED_AS in {__file__}"
        )
    words = [_short(dtype) + ("" if dtype in in_every_form else r"\*") for dtype in sorted(legal, key=_order)]
    return " ".join(words) or "absent"


def _short(dtype: np.dtype) -> str:
    return next((dtype.name.replace(long, short) for long, short in _SHORT if long in dtype.name), dtype.name)


def _order(dtype: np.dtype) -> tuple[bool, int, str]:
    return "float" not in dtype.name, dtype.itemsize, dtype.name


def _casts() -> str:
    def modes(soc: Soc, source: np.dtype, target: np.dtype) -> str:
        legal = " ".join(mode for mode in ROUND_MODES if mode in soc.cast_modes(source, target))
        return (legal if soc.cast_is_modelled(source, target) else "not modelled") if legal else "absent"

    pairs = {
        tuple(map(as_dtype, pair)) for soc in CHIPS.values() for pair in (*soc.casts, *soc.casts_not_modelled)
    }
    targets: dict[tuple[str, ...], list[str]] = {}
    for source, target in sorted(pairs, key=lambda pair: tuple(map(_order, pair))):
        row = (_short(source), *(modes(soc, source, target) for soc in CHIPS.values()))
        targets.setdefault(row, []).append(_short(target))
    rows = [(source, " ".join(to), *rest) for (source, *rest), to in targets.items()]
    return table(("From", "To", *CHIPS), rows)


def _methods(owner: type) -> list[str]:
    return [name for name in dir(owner) if name[0].isupper() and inspect.isfunction(getattr(owner, name))]


def _is_struct(owner: type) -> bool:
    return is_dataclass(owner) and not _methods(owner)


def _classes(classes: list[type]) -> Iterator[str]:
    for owner in classes:
        if methods := _methods(owner):
            yield f"### {owner.__name__}"
            yield _meaning(owner)
            if inherited := [base for base in classes if base is not owner and issubclass(owner, base)]:
                yield f"It has the methods of `{inherited[0].__name__}`."
            else:
                yield table(
                    ("Method", "Meaning"),
                    [
                        (f"**{name}**`{_signature(getattr(owner, name))}`", _meaning(getattr(owner, name)))
                        for name in methods
                    ],
                )
