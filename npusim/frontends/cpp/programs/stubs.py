"""The headers and functions that the vendor's build generates for a program: aclnn pairs and launch stubs."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from npusim.frontends.cpp import build

#: Deep enough for a name that starts with ../
_ROOT = "/npusim-headers/generated/a/b/c"
_KERNEL = re.compile(r"\b__global__\b[^;{}()]*?\bvoid\s+(\w+)\s*\(([^()]*)\)\s*\{")
_SCALAR = re.compile(r"(const\s+)?(u?int\d+_t|size_t|int|unsigned|long|bool|float|double)\b")


def pair_declarations(names: Iterable[str]) -> str:
    return "".join(f"NPUSIM_ACLNN_PAIR({name})\n" for name in names)


def launch_stubs(code: str, names: Container[str]) -> tuple[str, str]:
    """The declarations and definitions of `ACLRT_LAUNCH_KERNEL(name)`, for those kernels of `names` that `code` has.

    A stub takes the number of cores, the stream and the kernel's arguments; a struct goes by its address.
    """
    declarations, definitions = "", ""
    for name, parameters in _KERNEL.findall(code):
        if name not in names:
            continue
        own, passed = ["uint32_t cores", "void* stream"], []
        for place, parameter in enumerate(filter(None, map(str.strip, parameters.split(",")))):
            kind = re.sub(r"\w+$", "", parameter).strip()
            is_pointer = "*" in kind or "GM_ADDR" in kind
            is_struct = not is_pointer and not _SCALAR.match(kind)
            own.append(f"{'void*' if is_pointer or is_struct else kind} a{place}")
            passed.append(f"*static_cast<{kind}*>(a{place})" if is_struct else f"a{place}")
        head = f'extern "C" uint32_t aclrtlaunch_{name}({", ".join(own)})'
        declarations += f"{head};\n"
        definitions += (
            f"{head} {{ NPUSIM_LAUNCH((cores, 0, stream), {name})({', '.join(passed)}); return 0; }}\n"
        )
    return declarations, definitions


def header_flags(names: Iterable[str], declarations: str) -> list[str]:
    """Flags that make each of `names`, or the file at it if it is a whole path, one header with `declarations`."""
    text = (
        '#ifndef NPUSIM_STUBS\n#define NPUSIM_STUBS\n#include "acl/acl.h"\n'
        f"#define ACLRT_LAUNCH_KERNEL(name) aclrtlaunch_##name\n{declarations}#endif\n"
    )
    files: Mapping[str, Path] = {
        os.path.normpath(os.path.join(_ROOT, name)): build.generated("stubs.h", text) for name in names
    }
    if not files:
        return []
    roots = [{"type": "file", "name": name, "external-contents": str(file)} for name, file in files.items()]
    overlay = build.generated("stubs.yaml", json.dumps({"version": 0, "roots": roots}, ensure_ascii=False))
    return ["-ivfsoverlay", str(overlay), f"-I{_ROOT}"]
