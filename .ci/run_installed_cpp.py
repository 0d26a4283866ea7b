"""Checks that an installed npusim builds and runs a C++ operator, with no compiler on PATH."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

assert not any(map(shutil.which, ("cc", "c++", "gcc", "g++", "clang", "clang++", "ld", "as")))
x, dy = np.random.default_rng(0).uniform(-2, 2, (2, 301, 1009)).astype(np.float32)
np.save("x.npy", x)
np.save("dy.npy", dy)
directory = Path(sys.argv[1], "examples", "cpp", "atan_grad")
files = ["--input", "x=x.npy", "--input", "dy=dy.npy", "--output", "dx=cpp.npy"]
Path("cpp.npy").unlink(missing_ok=True)
subprocess.run(["npusim", "run", directory, *files], check=True, stdout=subprocess.DEVNULL)
assert np.load("cpp.npy").tobytes() == (dy / (1 + x * x)).tobytes(), "wrong bits from the C++ AtanGrad"
print("installed: a C++ operator builds with no system compiler, and gives the right bits")
