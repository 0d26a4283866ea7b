"""For tiling functions: how long a tile can be, when a library function's scratch shares UB with it.

Each query returns `(maxLiveNodeCount, extraBuf)`. For a source of n bytes, the vendor advises
`maxLiveNodeCount * n + extraBuf` bytes of scratch.
"""

from collections.abc import Callable
from typing import Any

from npusim.ascendc.library.configs import algorithm_of
from npusim.ascendc.library.sizes import Sizes, chip_for, type_size
from npusim.chips.soc import Soc, load_soc
from npusim.machine.memory.local import BLOCK
from npusim.numerics.library.advice import live_tensors, power_live_tensors


def _query(name: str, type_sizes: tuple[int, ...] = (2, 4)) -> Callable[..., Sizes]:
    def query(typeSize: int) -> Sizes:
        return live_tensors(name, type_size(typeSize, type_sizes)), 0

    query.__name__ = query.__qualname__ = f"Get{name}TmpBufferFactorSize"
    query.__doc__ = f"The scratch for {name}, as (a multiple of the source's size, bytes besides)."
    return query


GetTanTmpBufferFactorSize = _query("Tan")
GetAsinTmpBufferFactorSize = _query("Asin")
GetAcosTmpBufferFactorSize = _query("Acos")
GetAtanTmpBufferFactorSize = _query("Atan")
GetTanhTmpBufferFactorSize = _query("Tanh")
GetAsinhTmpBufferFactorSize = _query("Asinh")
GetAcoshTmpBufferFactorSize = _query("Acosh")
GetErfTmpBufferFactorSize = _query("Erf")
GetLogTmpBufferFactorSize = _query("Log")
GetLog2TmpBufferFactorSize = _query("Log2")
GetLog10TmpBufferFactorSize = _query("Log10")
GetFloorTmpBufferFactorSize = _query("Floor")
GetCeilTmpBufferFactorSize = _query("Ceil")
GetTruncTmpBufferFactorSize = _query("Trunc")
GetSignTmpBufferFactorSize = _query("Sign", (2, 4, 8))
GetSinhTmpBufferFactorSize = _query("Sinh")
GetCoshTmpBufferFactorSize = _query("Cosh")
GetAtanhTmpBufferFactorSize = _query("Atanh")
GetErfcTmpBufferFactorSize = _query("Erfc")
GetFracTmpBufferFactorSize = _query("Frac")
GetFmodTmpBufferFactorSize = _query("Fmod")
GetXorTmpBufferFactorSize = _query("Xor")
GetExpTmpBufferFactorSize = _query("Exp")
GetAxpyTmpBufferFactorSize = _query("Axpy")
GetSwiGLUTmpBufferFactorSize = _query("SwiGLU")
GetGeGLUTmpBufferFactorSize = _query("GeGLU")
GetClampTmpBufferFactorSize = _query("Clamp")


def GetRintTmpBufferFactorSize(ascendcPlatform: Soc | str, typeSize: int) -> Sizes:
    """Rint, Where, IsNan and IsInf need no scratch."""
    return 0, 0


GetWhereTmpBufferFactorSize = GetIsNanTmpBufferFactorSize = GetIsInfTmpBufferFactorSize = (
    GetRintTmpBufferFactorSize
)


def GetSinCosTmpBufferFactorSize(ascendcPlatform: Soc | str, typeSize: int) -> Sizes:
    """The scratch for SinCos, as (a multiple of the source's size, bytes besides)."""
    return (2, BLOCK) if type_size(typeSize, (2, 4)) == 4 else (4, 0)


def GetSinTmpBufferFactorSize(config: Any = None, typeSize: int | None = None) -> Sizes:
    """`([config,] typeSize)`: the scratch for Sin, as (a multiple of the source's size, bytes besides)."""
    return _sine("Sin", config, typeSize)


def GetCosTmpBufferFactorSize(config: Any = None, typeSize: int | None = None) -> Sizes:
    """`([config,] typeSize)`: the scratch for Cos, as (a multiple of the source's size, bytes besides)."""
    return _sine("Cos", config, typeSize)


def _sine(name: str, config: Any, typeSize: Any) -> Sizes:
    if typeSize is None:
        config, typeSize = None, config
    size = type_size(typeSize, (2, 4))
    if config is None:
        return live_tensors(name, size), 0
    if not algorithm_of(name, config):
        return 0, 0
    return (2, BLOCK) if size == 4 else (4, 0)


def GetRoundTmpBufferFactorSize(ascendcPlatform: Soc | str, typeSize: int) -> Sizes:
    """The scratch for Round, as (a multiple of the source's size, bytes besides)."""
    sizes = _query("Round")(typeSize)
    return sizes if not load_soc(ascendcPlatform).register_based else (0, 0)


def GetPowerTmpBufferFactorSize(
    baseIsTensor: bool, expIsTensor: bool, typeIsInt: bool, typeSize: int, *, soc: Soc | str | None = None
) -> Sizes:
    """The scratch for Power, as (a multiple of the source's size, bytes besides).

    Outside a tiling function it needs `soc`.
    """
    chip, size = chip_for("GetPowerTmpBufferFactorSize", soc), type_size(typeSize, (1, 2, 4))
    if not chip.register_based:
        return power_live_tensors(size, typeIsInt, not (baseIsTensor and expIsTensor))
    return 0 if typeIsInt else 12 // size, 0
