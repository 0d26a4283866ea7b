"""The public functions of `npusim.ascendc`, sorted into sections."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import npusim
from npusim import ascendc as ac

CHIPS = {family: npusim.load_soc(family) for family in ("ascend910b", "ascend950")}

QUERIES, OTHER = "Sizes, tilings and results of earlier calls", "Scalars, the launch and debugging"
#: The sections of the instructions that make or move data, by the modules that define them.
DATA_SECTIONS = {
    "Copies": ("movement.copies", "movement.fill_gm"),
    "Arithmetic": ("vector.unary", "vector.binary", "vector.with_scalar", "vector.fused"),
    "Bits": ("vector.bitwise",),
    "Conversion and fills": ("vector.convert", "vector.dequant", "vector.fill"),
    "Compare and select": ("vector.compare", "vector.select"),
    "Reductions": ("vector.reduce", "vector.groups"),
    "Rearranging and sorting": ("vector",),
    "Scalars in GM, past the data cache": ("movement.uncached",),
    "Library functions": ("library",),
}
SECTIONS = {
    **DATA_SECTIONS,
    "Modes and synchronisation": (
        "runtime.modes",
        "runtime.sync",
        "runtime.control",
        "runtime.mutex",
        "runtime.cross_core",
        "movement.loops",
        "movement.nddma",
    ),
    QUERIES: (),
    OTHER: ("movement.scalars", "types.shapes", "runtime", "regbase"),
}
_SECTION_OF = {module: section for section, modules in SECTIONS.items() for module in modules}


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Any]
    #: Its own name first, then the vendor's other names for it.
    names: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def section(self) -> str:
        module = self.function.__module__.removeprefix("npusim.ascendc.")
        section = _SECTION_OF.get(module) or _SECTION_OF.get(module.partition(".")[0])
        if section is None:
            raise LookupError(f"{self.name} is in the module {module}: give that a section in {__file__}")
        asks = self.name.startswith(("Get", "IsBasicBlock")) or self.name.endswith("TilingFunc")
        return QUERIES if section in DATA_SECTIONS and asks else section

    @property
    def decides_bits(self) -> bool:
        """Whether it is an instruction, with a grade and element types."""
        if self.name.startswith("Set"):
            return self.name in ("SetAtomicAdd", "SetAtomicMax", "SetAtomicMin")
        return self.section in DATA_SECTIONS


def entries() -> list[Entry]:
    """Every public function once, in alphabetical order."""
    spellings: dict[Callable[..., Any], list[str]] = {}
    for name in sorted(ac.__all__):
        if inspect.isfunction(function := getattr(ac, name)):
            spellings.setdefault(function, []).append(name)
    found = [
        Entry(function, tuple(sorted(names, key=lambda name: name != function.__name__)))
        for function, names in spellings.items()
    ]
    return sorted(found, key=lambda entry: entry.name.lower())
