"""The C++ AtanGrad beside this file, with the one thing that its directory does not say: the right answer.

npusim check examples/cpp/atan_grad.py
"""

from pathlib import Path

import npusim

atan_grad = npusim.cpp_operator(Path(__file__).parent / "atan_grad", golden=lambda x, dy: dy / (1 + x * x))
