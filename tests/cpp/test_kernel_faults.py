"""Each kind of finding that a C++ kernel can cause is reported at its line, and its fixed twin is silent."""

import re
from pathlib import Path

import numpy as np
import pytest

import npusim

SOURCE = Path(__file__).parent / "kernels" / "faults.cpp"
LINES = {
    match[1]: number
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
    if (match := re.search(r"// fault: (\w+)$", text))
}
CASES = {
    "UbOverflow": ("error[ub-overflow]", "'large' needs 1048576 B"),
    "PastBuffer": ("error[out-of-bounds]", "'scratch'"),
    "Overrun": ("warning[gm-overrun]", "'x'"),
    "Truncated": ("warning[truncated-copy]", ""),
    "Misaligned": ("error[misaligned]", ""),
    "FieldTooNarrow": ("error[out-of-range]", "70000"),
    "WrongType": ("error[unsupported]", "int8"),
    "Cube": ("error[not-modelled]", "the gap is ours"),
    "Overlap": ("error[overlap]", ""),
    "DoubleFree": ("error[queue-misuse]", "'in'"),
    "NoFreeBuffer": ("error[deadlock]", "'out'"),
    "Race": ("error[race]", "MTE2_V"),
    "CoreRace": ("error[core-race]", "'y'"),
    "UndefinedStore": ("error[uninitialized]", ""),
    "UndefinedScalar": ("error[uninitialized]", "element 0 of 'y' depends on it"),
    "UndefinedIndex": ("error[uninitialized]", "leads to the out-of-bounds"),
    "Assertion": ("error[assertion]", "3 is too many"),
    "Leftover": ("warning[leftover]", ""),
    "NoWork": ("note[portability]", ""),
    "UnsignedWrap": ("error[integer-overflow]", "65536 * 65536 = 4294967296 does not fit uint32_t"),
    "SignedWrap": ("error[integer-overflow]", "becomes -2147483648"),
    "Narrowing": ("error[integer-overflow]", "65536 does not fit uint16_t"),
    "WrapInHelper": ("error[integer-overflow]", "uint32_t"),
    "SmallNegative": ("note[integer-overflow]", "read as signed it is -1"),
    "RawLoad": ("error[out-of-bounds]", "'x'"),
    "RawStore": ("error[out-of-bounds]", "'y'"),
    "RawStruct": ("error[out-of-bounds]", "'x'"),
    "RawUb": ("error[out-of-bounds]", "'scratch'"),
    "ArrayIndex": ("error[out-of-bounds]", "index 4"),
    "NullLoad": ("error[exception]", "null pointer"),
    "NullStore": ("error[exception]", "null pointer"),
    "StrayStore": ("error[exception]", "not the kernel's"),
    "DivisionByZero": ("error[exception]", "division by zero"),
    "Recursion": ("error[exception]", "stack overflowed"),
    "Abort": ("error[exception]", "abort()"),
    "Exit": ("error[exception]", "exit()"),
    "Trap": ("error[exception]", "stopped by SIG"),
    "Endless": ("error[budget]", "loop"),
    "WrongArguments": ("error[exception]", "is in GM"),
}


@pytest.fixture(scope="module")
def kernel():
    members = ",".join(f"&Faults::{name}" for name in CASES)
    return npusim.load_kernel(f"{SOURCE}:faults", define={"CASES": members})


def findings_of(kernel, name, bad, **options):
    x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
    cores = 2 if name == "CoreRace" else 1
    try:
        return npusim.launch(kernel, x, y, list(CASES).index(name), bad, block_dim=cores, **options).findings
    except npusim.KernelFault as fault:
        return [fault.finding]


def test_every_marked_line_has_a_case():
    assert set(LINES) == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_at_its_line(kernel, name):
    headline, words = CASES[name]
    (finding,) = findings_of(kernel, name, True)
    assert str(finding).startswith(headline)
    assert words in finding.message
    assert (finding.file, finding.line) == (str(SOURCE), LINES[name])
    assert finding.source.endswith(name)


@pytest.mark.parametrize("name", CASES)
def test_the_fixed_twin_is_silent(kernel, name):
    assert findings_of(kernel, name, False) == []


@pytest.mark.parametrize("name", ["Race", "UndefinedScalar", "RawUb", "UnsignedWrap", "NullLoad"])
def test_the_findings_are_the_same_without_caches_and_when_the_run_keeps_going(kernel, name):
    slow = findings_of(kernel, name, True, on_fault="report", options=npusim.Options(caches=False))
    assert [str(finding) for finding in slow] == [str(finding) for finding in findings_of(kernel, name, True)]
