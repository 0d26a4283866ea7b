"""The `config` arguments, which pick a function's algorithm on Ascend 950. Number 0 is the default."""

from dataclasses import dataclass
from enum import Enum

from npusim.ascendc.missing import Unmodelled


class SinAlgo(Enum):
    POLYNOMIAL_APPROXIMATION = 0
    RADIAN_REDUCTION = 1


class CosAlgo(Enum):
    POLYNOMIAL_APPROXIMATION = 0
    RADIAN_REDUCTION = 1


class AtanAlgo(Enum):
    TAYLOR_EXPANSION = 0
    POLYNOMIAL_APPROXIMATION = 1


class TanhAlgo(Enum):
    INTRINSIC = 0
    SUBSECTION_COMPENSATION = 1


class ErfAlgo(Enum):
    PADE_APPROXIMATION = 0
    SUBSECTION_POLYNOMIAL_APPROXIMATION = 1


class PowerAlgo(Enum):
    INTRINSIC = 0
    DOUBLE_FLOAT_TECH = 1


@dataclass(frozen=True)
class SinConfig:
    algo: SinAlgo = SinAlgo.POLYNOMIAL_APPROXIMATION


@dataclass(frozen=True)
class CosConfig:
    algo: CosAlgo = CosAlgo.POLYNOMIAL_APPROXIMATION


@dataclass(frozen=True)
class AtanConfig:
    algo: AtanAlgo = AtanAlgo.TAYLOR_EXPANSION


@dataclass(frozen=True)
class TanhConfig:
    algo: TanhAlgo = TanhAlgo.INTRINSIC


@dataclass(frozen=True)
class ErfConfig:
    algo: ErfAlgo = ErfAlgo.PADE_APPROXIMATION


@dataclass(frozen=True)
class PowerConfig:
    algo: PowerAlgo = PowerAlgo.INTRINSIC


Config = SinConfig | CosConfig | AtanConfig | TanhConfig | ErfConfig | PowerConfig


def algorithm_of(name: str, config: Config | tuple[Enum]) -> str:
    """The algorithm that `config` picks for function `name`, or "" for its default."""
    if isinstance(config, Unmodelled):
        config()
    algo = config[0] if isinstance(config, tuple) and len(config) == 1 else getattr(config, "algo", None)
    if not isinstance(algo, Enum) or type(algo).__name__ != f"{name}Algo":
        raise TypeError(f"{name}'s config is a {name}Config that holds a {name}Algo, not {config!r}")
    return algo.name if algo.value else ""
