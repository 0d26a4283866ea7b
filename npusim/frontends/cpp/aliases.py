"""The many names under which code includes the toolkit's headers, served by a few of ours."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from npusim.frontends.cpp import build

_ROOT = "/npusim-headers"


def _expanded(pattern: str) -> Iterator[str]:
    match = re.search(r"\{([^{}]*)\}", pattern)
    if match is None:
        yield pattern
    else:
        for choice in match[1].split(","):
            yield from _expanded(pattern[: match.start()] + choice + pattern[match.end() :])


def alias_flags(listing: Path, folder: Path) -> list[str]:
    """Flags that make each name of `listing` a header. A line `file.h:` says which file of `folder` stands for
    the names after it, in which `{a,b}` is either."""
    files, target = {}, folder
    for word in re.sub(r"#.*", "", listing.read_text(encoding="utf-8")).split():
        if word.endswith(":"):
            target = folder / word[:-1]
        else:
            files.update(dict.fromkeys(_expanded(word), str(target)))
    root = f"{_ROOT}/{listing.parent.name}"
    roots = [
        {"type": "file", "name": f"{root}/{name}", "external-contents": file} for name, file in files.items()
    ]
    overlay = json.dumps({"version": 0, "roots": roots}, ensure_ascii=False)
    return ["-ivfsoverlay", str(build.generated("aliases.yaml", overlay)), "-idirafter", root]


def neighbour_flags(kernels: Mapping[str, Path]) -> list[str]:
    """Flags that put these operators' op_kernel folders side by side, each under its operator's name.

    The vendor's build installs them so, and a kernel includes "../triu/x.h", or from a subfolder "../../triu/x.h".
    """
    if not kernels:
        return []
    root = f"{_ROOT}/kernels"
    roots: list[dict[str, object]] = [{"type": "directory", "name": f"{root}/_/_", "contents": []}]
    roots += (
        {"type": "directory-remap", "name": f"{root}/{name}", "external-contents": str(folder)}
        for name, folder in kernels.items()
    )
    overlay = build.generated("kernels.yaml", json.dumps({"version": 0, "roots": roots}, ensure_ascii=False))
    return ["-ivfsoverlay", str(overlay), "-idirafter", f"{root}/_", "-idirafter", f"{root}/_/_"]
