"""AtanGrad with registers against the memory-based one: `python benchmarks/speed_registers.py`.

Both run on ascend950, on 2^22 float32 elements, in turn. Times are CPU times, the best of each's rounds.
"""

import dataclasses
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import npusim
from npusim import ascendc as ac

ELEMENTS, ROUNDS, TARGET = 2**22, 9, 5.0


def seconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def as_block(function: Callable[..., None], *arguments: object) -> None:
    with ac.VEC_SCOPE():
        function(*arguments)


def main() -> int:
    memory = npusim.load_operator("atan_grad")
    registers = npusim.load_operator(Path(__file__).parents[1] / "examples/atan_grad_registers.py")
    x, dy = np.random.default_rng(0).uniform(-2, 2, (2, ELEMENTS)).astype(np.float32)
    options = npusim.Options(soc="ascend950")
    runs = [lambda op=op: op(x, dy, options=options) for op in (memory, registers)]
    if not np.array_equal(runs[0](), runs[1]()):
        raise SystemExit("the two kernels differ")
    base, reused = (
        min(times) for times in zip(*([seconds(run) for run in runs] for _ in range(ROUNDS)), strict=True)
    )

    part = ELEMENTS // 64  # plain interpretation is too slow for all of it
    plain = dataclasses.replace(options, caches=False)
    interpreted = seconds(lambda: registers(x[:part], dy[:part], options=plain)) * 64
    ac.asc_vf_call = as_block
    traced = seconds(runs[1])

    for name, value in (
        ("memory-based", base),
        ("registers, asc_vf_call", reused),
        ("registers, VEC_SCOPE block (traced on every call)", traced),
        ("registers, caches=False (from 1/64 of the data)", interpreted),
    ):
        print(f"{name:52}{value * 1e3:9.0f} ms{value / base:8.1f}x")
    print(f"target for asc_vf_call: {TARGET:.0f}x, {'met' if reused <= TARGET * base else 'missed'}")
    return int(reused > TARGET * base)


if __name__ == "__main__":
    sys.exit(main())
