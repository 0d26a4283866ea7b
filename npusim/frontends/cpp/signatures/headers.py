"""The text of the two generated headers: the kernel's, and the part of it that host code calls."""

from __future__ import annotations

import re
from collections.abc import Iterable

from npusim.frontends.cpp.signatures import functions, reading, records
from npusim.frontends.cpp.signatures.catalog import Catalog, Entry, methods

_FOR_THE_HOST = re.compile(r"Tmp|Till?ing|IsBasicBlock")


def kernel_header() -> str:
    catalog = Catalog()
    parts = [
        "namespace AscendC { template <class T> class LocalTensor; template <class T> class GlobalTensor; }"
    ]
    parts += _plain_types(catalog, catalog.of_kind("record"))
    for entry in catalog.of_kind("tensor"):
        text = " ".join(functions.function_text(catalog, method) for method in methods(entry.path))
        own_t = re.sub(r"\bT\b", "Given", text.replace("\n", " "))
        parts.append(f"#define NPUSIM_METHODS_OF_{entry.name} {own_t}")
    parts += ['#include "npusim_structs.h"', '#include "npusim_tensors.h"', "NPUSIM_UNCHECKED_BEGIN"]
    classes = {entry: functions.class_text(catalog, entry) for entry in catalog.of_kind("class")}
    parts += _in_order_of_use(classes)
    parts += (
        records.alias_text(catalog, entry) for entry in catalog.of_kind("alias") if not _is_plain(entry)
    )
    parts += _functions(catalog, catalog.of_kind("function"))
    parts += ["using namespace AscendC::tiling;"]
    return "\n".join([*parts, "NPUSIM_UNCHECKED_END", ""])


def host_header() -> str:
    catalog = Catalog()
    plain = [entry for entry in catalog.of_kind("record") if not reading.spelling(entry.path).template]
    helpers = [entry for entry in catalog.of_kind("function") if _FOR_THE_HOST.search(entry.name)]
    parts = [*_plain_types(catalog, plain), "NPUSIM_UNCHECKED_BEGIN", *_functions(catalog, helpers)]
    parts += ["namespace optiling { using namespace ::AscendC::tiling; }"]
    return "\n".join([*parts, "NPUSIM_UNCHECKED_END", ""])


def _plain_types(catalog: Catalog, structs: list[Entry]) -> list[str]:
    """Enums, structs, constants and their aliases."""
    parts = [
        f"namespace AscendC::{entry.path.replace('.', '::')} {{}}" for entry in catalog.of_kind("namespace")
    ]
    parts += (records.enum_text(catalog, entry) for entry in catalog.of_kind("enum"))
    aliases = [entry for entry in catalog.of_kind("alias") if _is_plain(entry)]
    parts += (records.alias_text(catalog, entry) for entry in aliases if reading.is_enum(entry.value))
    parts += ["NPUSIM_UNCHECKED_BEGIN"]
    parts += _in_order_of_use({entry: records.record_text(catalog, entry) for entry in structs})
    parts += ["NPUSIM_UNCHECKED_END"]
    kept = [entry.value for entry in structs]
    parts += (records.alias_text(catalog, entry) for entry in aliases if entry.value in kept)
    return parts + [records.constant_text(catalog, entry) for entry in catalog.of_kind("constant")]


def _is_plain(entry: Entry) -> bool:
    return reading.is_enum(entry.value) or reading.is_record(entry.value)


def _functions(catalog: Catalog, entries: Iterable[Entry]) -> list[str]:
    return [records.scoped(entry, functions.function_text(catalog, entry.path)) for entry in entries]


def _in_order_of_use(texts: dict[Entry, str]) -> list[str]:
    """Definitions, each after those that it names."""
    done: dict[Entry, str] = {}

    def add(entry: Entry) -> None:
        text = texts.pop(entry)
        words = set(re.findall(r"\w+", text))
        for other in [other for other in texts if other.name in words]:
            if other in texts:
                add(other)
        done[entry] = text

    while texts:
        add(next(iter(texts)))
    return list(done.values())
