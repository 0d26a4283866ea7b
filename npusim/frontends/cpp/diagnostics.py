"""Turns what the compiler or linker printed into one line, and says when the gap is ours."""

from __future__ import annotations

import os
import re
from pathlib import Path

from npusim.ascendc.missing import vendor_names
from npusim.errors import InputError
from npusim.frontends.cpp import cache

_HERE = Path(__file__).parent
_MESSAGE = re.compile(
    r"(?:(?P<file>.*?):(?P<line>\d+):\d+: |[\w.]+: )?(?:fatal )?(?P<level>error|note): (?P<text>.*)"
)
_LINKED_FROM = re.compile(r">>> referenced by .*? \((?P<file>.*):(?P<line>\d+)\)")
_MISSING_HEADER = re.compile(r"'(.*)' file not found")
_MISSING_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name|no (?:member|type|template) named) '(\w+)'(?: in (?:\w+ )?'([\w:]*))?"
)
_NO_OVERLOAD = re.compile(r"(?:no matching (?:member )?function for call to|call to) '(\w+)'")
#: The folders of the toolkit's headers, with the feature behind those that we leave out on purpose.
_LEFT_OUT = {"atvoss": "the atvoss templates", "simt_api": "SIMT kernels", "matmul": "cube kernels"}
_TOOLKIT_HEADER = re.compile(
    r"(acl|adv_api|ascendc|base|basic_api|c_api|exe_graph|graph|impl|lib|op_common|opdev|platform|register|tiling"
    r"|utils)/|kernel_\w+\.h$"
)
_SIMT = re.compile(r"Simt|__simt_\w+|LAUNCH_BOUND|threadIdx|blockIdx|dim3")
_CUBE = re.compile(r"TCubeTiling|matmul(_tiling)?|Matmul(Type)?")
_TOOLKIT_SCOPES = ("ge", "gert", "fe", "ops::Op", "platform_ascendc", "Ops::Base")


class CompileError(InputError):
    """The C++ does not build. `output` holds everything that the compiler printed."""

    output = ""
    fatal = True


def compile_error(printed: bytes, subject: str) -> CompileError:
    lines = os.fsdecode(printed).splitlines()
    messages = [
        found for line in lines if (found := _MESSAGE.fullmatch(line) or _LINKED_FROM.fullmatch(line))
    ]
    if not messages:
        error = CompileError(
            f"the compiler failed on {subject}: {lines[0] if lines else 'it printed nothing'}"
        )
    else:
        first, text = messages[0], messages[0]["text"]
        # An error in one of our templates is the fault of the line that uses it.
        place = next((found for found in messages if found["file"] and not _is_ours(found["file"])), None)
        where = f"{_shown(place['file'])}:{place['line']}" if place else subject
        gap = _gap(text, in_ours=bool(first["file"]) and first["file"].startswith(str(_HERE)))
        error = CompileError(f"{where}: {text}{gap and '; '}{gap}")
    error.output = "\n".join(lines)
    return error


def _gap(text: str, in_ours: bool) -> str:
    """What to add to the compiler's words, where the code may be right and npusim lack something."""
    if text == "no matching function for call to 'Start'":  # NPUSIM_ENTRY was given a template
        return (
            "the kernel lacks its template arguments, as when it does not include its ASCENDC_TPL_ARGS_DECL"
        )
    if header := _MISSING_HEADER.fullmatch(text):
        if feature := next((feature for part, feature in _LEFT_OUT.items() if part in header[1]), None):
            return f"npusim does not model {feature}: the gap is ours"
        if _TOOLKIT_HEADER.match(header[1]):
            return "npusim lacks this header of the toolkit: the gap is ours"
        return "if it is yours, name its folder with -I; if it is the toolkit's, the gap is ours"
    if name := _MISSING_NAME.search(text):
        scope = name[2] or ""
        if _SIMT.fullmatch(name[1]):
            return "npusim does not model SIMT kernels: the gap is ours"
        if _CUBE.fullmatch(name[1]):
            return "npusim does not model cube kernels: the gap is ours"
        if name[1] in vendor_names() or f"{scope.rpartition(':')[2]}.{name[1]}" in vendor_names():
            return f"{name[1]} is part of AscendC, but npusim lacks it: the gap is ours"
        if scope.startswith((*_TOOLKIT_SCOPES, "AscendC")) or not scope:
            return "if the toolkit has this name, the gap is ours"
    if in_ours or ((call := _NO_OVERLOAD.search(text)) and call[1] in vendor_names()):
        return "if the vendor's compiler takes this line, the gap is ours"
    return ""


def _is_ours(file: str) -> bool:
    return file.startswith((str(_HERE), str(cache.folder()), "<")) or "/ziglang/lib/" in file


def _shown(file: str) -> str:
    """A file below the working directory is named from there."""
    relative = os.path.relpath(file)
    return os.path.normpath(file) if relative.startswith("..") else relative
