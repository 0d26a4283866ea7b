"""The Tan operator. The vendor ships it for ascend910b only; the same kernel runs on ascend950 here."""

import numpy as np

import npusim

from ..checks import like_the_inputs
from ..rounding import ROUND_MODES
from .kernel import kernel
from .tiling import tiling

tan = npusim.Operator(
    "tan",
    inputs=("x",),
    outputs=("y",),
    dtypes=(np.float32, np.float16),
    attrs={"round_mode": npusim.Attr("round", variants=tuple(ROUND_MODES))},
    infer=like_the_inputs,
    tiling=tiling,
    kernel=kernel,
    golden=lambda x: np.tan(x),
)
