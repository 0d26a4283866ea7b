"""Compares random scalar kernels, run here, with what pyasc's own compiler makes of them.

    pip install --no-deps --target DIR pyasc==1.1.1 pybind11
    python tests/pyasc/against_compiler.py DIR 1000

pyasc translates each kernel to C++, which needs no CANN, and g++ runs that on the host.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

ARGUMENTS = [(5, -7, 1.5), (-13, 3, -0.3), (0, 2, 7.1)]
SLOTS = 8

PRELUDE = """
import asc

@asc.jit
def mix(p, q):
    return p / 2 - q

@asc.jit
def seven():
    return -7
"""

STUBS = """
#include <cstdint>
#include <cstdio>
#define __global__
#define __aicore__
#define __gm__
inline void set_ffts_base_addr(uint64_t) {}
namespace AscendC {
template <class T> struct GlobalTensor {
    T* data;
    void SetGlobalBuffer(T* address) { data = address; }
    void SetValue(uint64_t index, T value) { data[index] = value; }
};
}
"""


def expression(rng, names, depth=3):
    if not depth or rng.random() < 0.15:
        return (
            rng.choice(names) if rng.random() < 0.7 else rng.choice(["2", "3", "-5", "7", "1.5", "seven()"])
        )
    a, b, c = (expression(rng, names, depth - 1) for _ in range(3))
    arithmetic = f"({a} {rng.choice(['+', '-', '*', '/', '//'])} {b})"
    return rng.choice(
        [
            *[arithmetic] * 12,
            f"(a % {b})",
            f"(b {rng.choice('&|^')} {b})",
            f"(a {rng.choice(['<<', '>>'])} 2)",
            f"a.ceildiv({b})",
            f"(a + {a} if {condition(rng, names, depth - 1)} else b - {b})",
            f"(7 if {condition(rng, names, 0)} else -3)",
            f"mix(a + {b}, b * {c})",
            f"(f * {a}).cast(asc.int32)",
            "(-b)",
        ]
    )


def condition(rng, names, depth=1):
    def comparison():
        return f"({rng.choice('abf')} {rng.choice(['<', '<=', '==', '!=', '>'])} {expression(rng, names, depth)})"

    return rng.choice(
        [comparison(), f"({comparison()} {rng.choice(['and', 'or'])} {comparison()})", "(not a)"]
    )


def statements(rng, names, depth=2):
    names, lines = list(names), []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["store", "store", "assign", "new", *(["if", "for"] if depth else [])])
        if kind == "store":
            lines.append(f"out.set_value({rng.randrange(SLOTS)}, {expression(rng, names)})")
        elif kind == "assign":
            name = rng.choice([name for name in names if name[0] != "i"])
            lines.append(f"{name} {rng.choice(['+=', '-='])} {expression(rng, names, 2)}")
        elif kind == "new":
            names.append(f"v{depth}{len(names)}")
            lines.append(f"{names[-1]} = {expression(rng, names[:-1], rng.choice([0, 2]))}")
        elif kind == "if":
            for head in [f"if {condition(rng, names)}:", "else:"][: rng.randint(1, 2)]:
                lines += [head, *(f"    {line}" for line in statements(rng, names, depth - 1))]
        else:
            loop = rng.choice(
                ["range(3)", "range(b % 4, 5, 2)", "range(3, 0, -1)", "asc.static_range(-3, 0)"]
            )
            body = statements(rng, [*names, f"i{len(names)}"], depth - 1)
            lines += [f"for i{len(names)} in {loop}:", *(f"    {line}" for line in body)]
    return lines


def kernel_text(seed):
    body = [
        "out = asc.GlobalTensor()",
        "out.set_global_buffer(o)",
        *statements(random.Random(seed), ["a", "b", "f"]),
        "out.set_value(0, a - b + f)",
    ]
    return f"\n@asc.jit\ndef k{seed}(o, a, b, f):\n" + "".join(f"    {line}\n" for line in body)


def translate(count):
    """Under the vendor's package: write the C++ of each kernel that compiles."""
    from asc.codegen.function_visitor import CodegenOptions
    from asc.codegen.specialization import Specialization
    from asc.runtime.compiler import CompileOptions, Compiler

    import kernels

    given = dict(zip("oabf", (np.zeros(SLOTS, np.float32), *ARGUMENTS[0]), strict=True))
    for seed in range(count):
        kernel = getattr(kernels, f"k{seed}")
        types = Specialization({name: kernel.get_arg_type(value) for name, value in given.items()}, {})
        compiler = Compiler.__new__(Compiler)
        compiler.options, compiler.dump_dir = CompileOptions(), None
        try:
            module = kernel._run_codegen(types, CodegenOptions())
            compiler.run_passes(module)
            Path(f"k{seed}.cpp").write_text(compiler.run_translation(module))
        except Exception:
            continue


def simulate(count):
    """(seed, case) -> the output, and the findings."""
    from npusim import pyasc

    results = {}
    with pyasc.install(on_fault="report", warn=False) as session:
        import kernels

        for seed in range(count):
            for case, arguments in enumerate(ARGUMENTS):
                out = np.zeros(SLOTS, np.float32)
                try:
                    getattr(kernels, f"k{seed}")[1](out, *arguments)
                except (TypeError, ZeroDivisionError):  # constants that Python itself rejects
                    continue
                results[seed, case] = out, session.runs[-1].findings
    return results


def run_compiled(cases):
    source = STUBS
    for seed in sorted({seed for seed, _ in cases}):
        source += Path(f"k{seed}.cpp").read_text().replace("#include", "//")
    source += "int main() { uint64_t unused = 0;\n"
    for seed, case in cases:
        a, b, f = ARGUMENTS[case]
        source += f"{{ float o[{SLOTS}] = {{}}; k{seed}(o, {a}, {b}, {f}f, &unused);"
        source += f" fwrite(o, 4, {SLOTS}, stdout); }}\n"
    Path("all.cpp").write_text(source + "}")
    subprocess.run(["g++", "-w", "-ffp-contract=off", "all.cpp", "-o", "all"], check=True)
    return np.frombuffer(subprocess.check_output("./all"), np.float32).reshape(-1, SLOTS)


def main(package, count):
    Path("kernels.py").write_text(PRELUDE + "".join(map(kernel_text, range(count))))
    environment = os.environ | {"PYTHONPATH": f"{package}{os.pathsep}."}
    subprocess.run(
        [sys.executable, __file__, "--translate", str(count)],
        env=environment,
        capture_output=True,
        check=True,
    )
    sys.path.insert(0, os.getcwd())
    results, tally, comparable = simulate(count), Counter(), []
    for seed in range(count):
        runs = {case: results[seed, case][1] for case in range(len(ARGUMENTS)) if (seed, case) in results}
        warned = any(
            "does not compile" in finding.message for findings in runs.values() for finding in findings
        )
        compiles = Path(f"k{seed}.cpp").exists()
        verdict = "a warning that it does not" if warned else "no such warning" if runs else "an exception"
        tally[f"kernels that {'compile' if compiles else 'do not compile'}, with {verdict}"] += 1
        if compiles == warned and runs and os.environ.get("VERBOSE"):
            print(
                kernel_text(seed), *(finding for findings in runs.values() for finding in findings), sep="\n"
            )
        if compiles:
            comparable += [(seed, case) for case in runs if all(f.severity != "error" for f in runs[case])]
    for (seed, case), theirs in zip(comparable, run_compiled(comparable), strict=True):
        ours = results[seed, case][0]
        same = np.all((ours.view(np.uint32) == theirs.view(np.uint32)) | (np.isnan(ours) & np.isnan(theirs)))
        tally[f"runs without an error finding whose bits {'agree' if same else 'differ'}"] += 1
        if not same:
            print(kernel_text(seed), ARGUMENTS[case], ours, theirs, sep="\n")
    for what, times in sorted(tally.items()):
        print(f"{times:6}  {what}")


if __name__ == "__main__":
    if sys.argv[1] == "--translate":
        translate(int(sys.argv[2]))
    else:
        package = os.path.abspath(sys.argv[1])
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            main(package, int(sys.argv[2]))
