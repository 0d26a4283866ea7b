"""Chooses the kernel for a chip, a row of dtypes and a tiling key, with the macros of the vendor's build."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from npusim.chips.soc import Soc
from npusim.frontends.cpp.aliases import neighbour_flags
from npusim.frontends.cpp.definition import ELEMENT_TYPES
from npusim.frontends.cpp.directory import Directory, Entry
from npusim.frontends.cpp.host_code import HostCode
from npusim.frontends.cpp.kernel import CppKernel
from npusim.frontends.cpp.template_keys import Instance, TemplateKeys
from npusim.frontends.cpp.tiling_data import kernel_structs, struct_name


class Variant(NamedTuple):
    """What the vendor's build compiles a kernel's file for: the dtype and format of each tensor, by name."""

    dtypes: tuple[tuple[str, str], ...]
    formats: tuple[tuple[str, int], ...]


class ChipKernels:
    """An operator's kernels for one family of chips. Each is compiled when it is first launched."""

    def __init__(
        self,
        directory: Directory,
        host: HostCode,
        soc: Soc,
        include: Sequence[str],
        define: Mapping[str, Any],
    ) -> None:
        self._host, self._soc = host, soc
        self._entry = entry_of(directory, host, soc)
        self._include = [
            *map(str, directory.own_folders(soc)),
            *include,
            *map(str, directory.outer_folders()),
        ]
        self._neighbours = neighbour_flags(directory.neighbour_kernels())
        self._define = {**directory.kernel_macros(host.name, soc), **define}
        self.auto_sync = directory.auto_sync(host.name, soc)
        code = directory.kernel_code(self._entry, soc)
        self._has_template_keys = "ASCENDC_TPL_ARGS_DECL" in code
        self._reads_key_macro = "TILING_KEY_VAR" in code
        self._own_structs = set(re.findall(r"\b(?:struct|class)\s+(?:alignas\(\w+\)\s+)?(\w+)\s*\{", code))
        self._names_its_struct = "REGISTER_TILING_DEFAULT" in code
        self._keys: dict[Variant, TemplateKeys] = {}
        self._kernels: dict[Any, CppKernel] = {}

    def instance(self, variant: Variant, key: int) -> Instance:
        """Raises NoSuchKey if the device would have no kernel for `key`."""
        if not self._has_template_keys:
            return Instance({})
        if variant not in self._keys:
            self._keys[variant] = TemplateKeys(self._made(variant, 0, Instance({})).preprocessed(self._soc))
        return self._keys[variant].instance(key)

    def kernel(self, variant: Variant, key: int) -> CppKernel:
        if (identity := (variant, key)) not in self._kernels:
            self._kernels[identity] = self._made(variant, key, self.instance(variant, key))
        return self._kernels[identity]

    def _made(self, variant: Variant, key: int, instance: Instance) -> CppKernel:
        names = self._host.definition.cpp_names
        macros: dict[str, Any] = {"TILING_KEY_VAR": f"{key}UL"} if self._reads_key_macro else {}
        for name, dtype in variant.dtypes:
            macros[f"DTYPE_{names[name].upper()}"] = ELEMENT_TYPES[dtype].cpp
            macros[f"ORIG_DTYPE_{names[name].upper()}"] = ELEMENT_TYPES[dtype].code
        macros |= {f"FORMAT_{names[name].upper()}": code for name, code in variant.formats}
        return CppKernel(
            self._entry.file,
            self._entry.name,
            include=self._include,
            define=macros | self._define,
            template=tuple(map(str, instance.arguments.values())),
            prelude=self._prelude(key, instance),
            flags=self._neighbours,
        )

    def _prelude(self, key: int, instance: Instance) -> str:
        """The tiling structs that the build would generate, and which of them GET_TILING_DATA reads."""
        registered = self._host.library(self._soc).tiling_structs
        own = {
            name: layout for name, layout in registered.items() if name.partition("_")[0] == self._host.name
        }
        layout = own.get(f"{self._host.name}_{key}") or own.get(self._host.name)
        struct = instance.struct or (layout and not self._names_its_struct and struct_name(layout))
        macro = f"GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT({struct}, name, address)"
        chosen = f"#undef GET_TILING_DATA\n#define {macro}\n" if struct else ""
        return kernel_structs(list(registered.values()), skipped=self._own_structs) + chosen


def entry_of(directory: Directory, host: HostCode, soc: Soc) -> Entry:
    config = host.definition.config(soc) or {}
    return directory.entry(host.name, soc, config.get("opFile.value"), config.get("opInterface.value"))
