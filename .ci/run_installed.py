"""Checks that an installed npusim is whole, and that its command gives AtanGrad's bits on both chips."""

import itertools
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

import npusim

checkout, package = Path(sys.argv[1]), Path(npusim.__file__).parent
assert checkout not in package.parents, f"{package} is the checkout's own copy"
tracked = ["git", "-C", checkout, "ls-tree", "-r", "--name-only", "HEAD", "npusim", "kernels", "configs"]
names = subprocess.check_output(tracked, text=True).splitlines()
missing = [name for name in names if not (package / name.removeprefix("npusim/")).exists()]
assert not missing, f"not installed: {missing}"

for soc, dtype in itertools.product(
    ("ascend910b", "ascend950"), (np.float32, np.float16, ml_dtypes.bfloat16)
):
    x, dy = np.random.default_rng(0).uniform(-2, 2, (2, 301, 1009)).astype(dtype)
    np.save("x.npy", x)
    np.save("dy.npy", dy)
    command = f"npusim run atan_grad --soc {soc} --input x=x.npy --input dy=dy.npy --output dx=dx.npy"
    subprocess.run(command.split(), check=True, stdout=subprocess.DEVNULL)
    expected = (dy.astype(np.float32) / (1 + x.astype(np.float32) ** 2)).astype(dtype)
    assert np.load("dx.npy").tobytes() == expected.tobytes(), f"wrong bits on {soc} in {dtype.__name__}"
print(f"installed: {len(names)} files, and the right bits on both chips in three dtypes")
