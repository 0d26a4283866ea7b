"""Launches the bare kernel in scale.cpp, as `scale<<<4, nullptr, stream>>>(x, y, length, 0.5f)` would.

python examples/cpp/scale.py
"""

from pathlib import Path

import numpy as np

import npusim

scale = npusim.load_kernel(f"{Path(__file__).with_suffix('.cpp')}:scale")

x = np.arange(10_000, dtype=np.float32)
y = np.empty_like(x)
run = npusim.launch(scale, x, y, x.size, 0.5, block_dim=4)
print(run, y[-3:])
