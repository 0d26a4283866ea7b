"""What docs/python.md calls public stays there. Each file in public/ lists names, one object a line."""

import dataclasses
import pkgutil
from pathlib import Path

import pytest

PACKAGES = ("npusim", "npusim.acl", "npusim.pyasc")


def promised():
    found = {}
    for path in sorted(Path(__file__).with_name("public").glob("*.txt")):
        for line in path.read_text().splitlines():
            if line and not line.startswith("#"):
                owner, *names = line.split()
                found.setdefault(owner, set()).update(names)
    return found


@pytest.mark.parametrize(("owner", "names"), promised().items(), ids=list(promised()))
def test_a_public_name_stays(owner, names):
    found = pkgutil.resolve_name(owner)
    has = set(getattr(found, "__all__", None) or dir(found))
    if dataclasses.is_dataclass(found):
        has |= {field.name for field in dataclasses.fields(found)}
    assert not names - has


@pytest.mark.parametrize("package", PACKAGES)
def test_a_name_becomes_public_only_on_purpose(package):
    assert not set(pkgutil.resolve_name(package).__all__) - promised()[package], (
        "list it in tests/api/public/"
    )


@pytest.mark.parametrize("package", [*PACKAGES, "npusim.ascendc"])
def test_every_exported_name_loads(package):
    module = pkgutil.resolve_name(package)
    assert [name for name in module.__all__ if getattr(module, name) is None] == []
