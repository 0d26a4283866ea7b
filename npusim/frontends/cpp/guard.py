"""How C++ is built so that it hides nothing: the sanitizers' flags, our runtime and the generated headers."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

from npusim import ascendc
from npusim.frontends.cpp import build, cache

HERE = Path(__file__).parent
INCLUDE = HERE / "include"

#: Lines for findings, and frame pointers to reach the user's line from inside a header.
LINE_FLAGS = ("-gline-tables-only", "-gdwarf-4", "-gno-column-info", "-fno-omit-frame-pointer")
#: A conversion from a float that is too large saturates, and a missing `return` is no trap.
LENIENT_FLAGS = (
    "-Xclang",
    "-ffloat16-excess-precision=none",
    "-Xclang",
    "-fbfloat16-excess-precision=none",
    "-fno-strict-float-cast-overflow",
    "-fno-strict-return",
    "-fno-finite-loops",
    "-fno-threadsafe-statics",
    "-Wno-c++11-narrowing",
    "-Wno-missing-template-arg-list-after-template-kw",
)
_CHECKS = (
    "signed-integer-overflow,unsigned-integer-overflow,integer-divide-by-zero,array-bounds,"
    "implicit-signed-integer-truncation,implicit-unsigned-integer-truncation"
)
#: The driver would look for the sanitizers' own libraries, so these go straight to the compiler proper.
CHECK_FLAGS = (
    *("-Xclang", f"-fsanitize={_CHECKS}"),
    *("-Xclang", f"-fsanitize-recover={_CHECKS}"),
    *("-Xclang", "-fsanitize-undefined-ignore-overflow-pattern=all"),
    *("-Xclang", "-fsanitize-coverage-type=2", "-Xclang", "-fsanitize-coverage-trace-pc"),
    *("-Xclang", "-fsanitize-coverage-no-prune"),
    "-fstack-clash-protection",
)


def host_flags() -> list[str]:
    """For host code that a Worker runs. Link it with `runtime_library()`."""
    calls = f'-DNPUSIM_HOST_CALLS="{generated_header("host")}"'
    return [*LINE_FLAGS, *LENIENT_FLAGS, *CHECK_FLAGS, f"-I{INCLUDE}", calls]


@functools.cache
def _runtime_source() -> str:
    return "".join(f'#include "{part}"\n' for part in sorted((HERE / "runtime").glob("*.cpp")))


def runtime_library() -> Path:
    flags = ["-O2", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-semantic-interposition"]
    source = build.generated("runtime.cpp", _runtime_source())
    return build.link([build.compile_object(source, [*flags, f"-I{INCLUDE}"])], "npusim's runtime")


def generated_header(side: str) -> Path:
    """The declarations of `npusim.ascendc` for the "kernel" or the "host".

    Generating them imports every instruction, so the text is kept under a digest of the Python behind it.
    """
    kept = cache.folder() / f"{_python_digest()}-{side}.txt"
    if not cache.use(kept):
        from npusim.frontends.cpp.signatures import headers

        cache.write(kept, (headers.kernel_header() if side == "kernel" else headers.host_header()).encode())
    return build.generated(f"npusim_{side}_calls.h", kept.read_text(encoding="utf-8"))


@functools.cache
def _python_digest() -> str:
    files = [*Path(ascendc.__file__).parent.rglob("*.py"), *(HERE / "signatures").glob("*.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:32]
