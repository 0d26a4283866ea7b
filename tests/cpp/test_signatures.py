"""Every public name of npusim.ascendc can be reached from C++, or is listed as Python's alone."""

import inspect
import re

import npusim
from npusim import ascendc as ac
from npusim.frontends.cpp import build, kernel
from npusim.frontends.cpp.signatures import reading
from npusim.frontends.cpp.signatures.catalog import Catalog
from npusim.frontends.cpp.signatures.declared import PYTHON_ONLY


def mention(path):
    """C++ that compiles only if the name is declared."""
    name = path.replace(".", "::")
    return f"#ifndef {name}\nnamespace in_{path} {{ using {'::' if is_global(path) else 'AscendC::'}{name}; }}\n#endif"


def is_global(name):
    return bool(re.match(r"PIPE_|EVENT_ID|KERNEL_TYPE|KernelMetaType|g_coreType|complex|\w+_t$", name))


def test_every_public_name_is_declared_in_cpp():
    catalog = Catalog()
    spaces = {entry.value for entry in catalog.of_kind("namespace")}
    spaces |= {entry.value for entry in catalog.of_kind("enum") if reading.spelling(entry.path).types}
    lines = ['#include "kernel_operator.h"']
    lines.append("void scoped() { __VEC_SCOPE__ {} }")
    for name in set(ac.__all__) - PYTHON_ONLY - {"VEC_SCOPE"}:
        is_space = any(getattr(ac, name) is space for space in spaces)
        lines.append(f"namespace is_{name} = AscendC::{name};" if is_space else mention(name))
    source = build.generated("names.cpp", "\n".join([lines[0], *sorted(lines[1:]), ""]))
    assert kernel.kernel_object(source, npusim.load_soc("ascend950"), []).exists()


def test_what_is_listed_as_python_only_is_not_a_vendor_name():
    assert not [name for name in PYTHON_ONLY if name.rpartition(".")[2][0].isupper()]


def test_every_result_has_a_cpp_type():
    """A result annotated with something that C++ lacks would silently become a scalar."""
    scalars = (reading.Any, None, type(None))
    for entry in Catalog().of_kind("function"):
        returns, declared = reading.signature(entry.path).returns, reading.spelling(entry.path)
        if not (declared.returns or declared.updates or reading.outputs(entry.path)):
            for kind in reading.alternatives(returns):
                assert kind in scalars or (inspect.isclass(kind) and kind not in (tuple, list, str)), (
                    entry.path
                )
