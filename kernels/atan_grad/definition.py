"""The AtanGrad operator."""

import numpy as np

import npusim

from ..checks import like_the_inputs
from ..rounding import ROUND_MODES
from .kernel import kernel
from .tiling import tiling

atan_grad = npusim.Operator(
    "atan_grad",
    inputs=("x", "dy"),
    outputs=("dx",),
    dtypes=(np.float32, np.float16, "bfloat16"),
    attrs={
        "divide": npusim.Attr("div", variants=("div", "reciprocal")),
        "upcast": npusim.Attr(True, variants=(True, False)),
        "round_mode": npusim.Attr("rint", variants=tuple(ROUND_MODES)),
    },
    infer=like_the_inputs,
    tiling=tiling,
    kernel=kernel,
    golden=lambda x, dy: dy / (1 + x * x),
)
