"""From an address in a compiled library to the user's line."""

from __future__ import annotations

import functools
import json
import linecache
import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from npusim.findings.log import checked_kind
from npusim.findings.sites import Site, Waivers
from npusim.frontends.cpp import cache
from npusim.frontends.cpp.toolchain import toolchain

_WAIVER = re.compile(r"//\s*npusim:\s*allow\s+([\w-]+):?(.*)")
_OUR_HEADERS = (str(Path(__file__).parent / "include"), str(Path(__file__).parent / "runtime"))


def decoded_text(content: bytes | bytearray) -> str:
    """Text from a C++ file, which is in UTF-8 or GBK."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("gb18030", "replace")


def read_source(file: str | os.PathLike[str]) -> str:
    """A C++ file, with its lines ended by \\n."""
    return decoded_text(Path(file).read_bytes()).replace("\r\n", "\n").replace("\r", "\n")


def make_quotable(file: str) -> None:
    """Findings and reports quote lines through `linecache`, which by itself reads only UTF-8."""
    try:
        lines = [f"{line}\n" for line in read_source(file).removesuffix("\n").split("\n")]
    except OSError:
        return
    linecache.cache[file] = (len(lines), None, lines, file)


def _waivers(file: str, line: int) -> Waivers:
    """From a comment `// npusim: allow KIND: reason`."""
    found = _WAIVER.findall(linecache.getline(file, line))
    return tuple((checked_kind(kind), reason.strip() or "no reason was given") for kind, reason in found)


def facts_of(library: Path) -> dict[str, Any]:
    """The line table of a library of the cache, and where its sections lie."""
    kept = library.with_suffix(".lines")
    if not cache.use(kept):
        cache.write(kept, json.dumps(_read_elf(library)).encode())
    return json.loads(kept.read_bytes())


def _read_elf(library: Path) -> dict[str, Any]:
    from elftools.elf.elffile import ELFFile

    files: dict[str, int] = {}
    rows = []
    with open(library, "rb") as stream:
        elf: Any = ELFFile(stream)
        sections = {section.name: (section["sh_addr"], section["sh_size"]) for section in elf.iter_sections()}
        dwarf = elf.get_dwarf_info()
        for unit in dwarf.iter_CUs() if dwarf.has_debug_info else ():
            program = dwarf.line_program_for_CU(unit)
            folders = [b"/", *program["include_directory"]]
            paths = (
                os.path.join(b"/", folders[entry.dir_index], entry.name) for entry in program["file_entry"]
            )
            numbers = [files.setdefault(os.path.normpath(os.fsdecode(path)), len(files)) for path in paths]
            discarded = None  # the linker leaves the rows of a function that it dropped at address 0
            for state in (entry.state for entry in program.get_entries() if entry.state):
                discarded = state.address == 0 if discarded is None else discarded
                if not discarded and (state.line or state.end_sequence):
                    rows.append(
                        (state.address, 0 if state.end_sequence else state.line, numbers[state.file - 1])
                    )
                discarded = None if state.end_sequence else discarded
    rows.sort(key=lambda row: (row[0], row[1] > 0))
    return {"files": list(files), "rows": rows, "sections": sections}


class Lines:
    """The sites of one loaded library. `base` gives the address at which it is loaded."""

    def __init__(self, facts: dict[str, Any], base: Callable[[], int]) -> None:
        self._find_base, self._files, self._rows = base, facts["files"], facts["rows"]
        self._addresses = [row[0] for row in self._rows]
        self._compilers = str(toolchain().root)
        self._not_the_users = (*_OUR_HEADERS, self._compilers, str(cache.folder()))
        self._quotable: set[str] = set()
        #: By return address. None is code that is not the user's.
        self.known: dict[int, Site | None] = {}

    @functools.cached_property
    def base(self) -> int:
        return self._find_base()

    def refresh(self) -> None:
        """Read the files again: an edit to a comment leaves the library as it was."""
        for file in list(self._quotable):
            make_quotable(file)
        self.known.clear()

    def site(self, address: int) -> Site | None:
        """The line of the call that returns to `address`, if it is the user's."""
        if address not in self.known:
            file, line = self._place(address)
            is_users = line and not file.startswith(self._not_the_users)
            if is_users and file not in self._quotable:
                self._quotable.add(file)
                make_quotable(file)
            self.known[address] = (
                Site.at(file, line, _waivers(file, line), address - self.base) if is_users else None
            )
        return self.known[address]

    def sites(self, addresses: Iterable[int]) -> list[Site]:
        return [site for site in map(self.site, addresses) if site]

    def is_standard_library(self, address: int) -> bool:
        file, line = self._place(address)
        return bool(line) and file.startswith(self._compilers)

    def _place(self, address: int) -> tuple[str, int]:
        row = bisect_right(self._addresses, address - self.base - 1) - 1
        return ("", 0) if row < 0 else (self._files[self._rows[row][2]], self._rows[row][1])
