"""The `config` arguments of Div and its kin on Ascend 950. FTZ is "flush to zero", which INTRINSIC does too."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from typing import Any

from npusim.ascendc.decode.lanewise import Lanewise
from npusim.machine.context import current_core


class DivAlgo(IntEnum):
    INTRINSIC = 0
    DIFF_COMPENSATION = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_TRUE = 3
    PRECISION_0ULP_FTZ_FALSE = 4
    PRECISION_1ULP_FTZ_FALSE = 5


class SqrtAlgo(IntEnum):
    INTRINSIC = 0
    FAST_INVERSE = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_FALSE = 3
    PRECISION_1ULP_FTZ_FALSE = 4


class RsqrtAlgo(IntEnum):
    INTRINSIC = 0
    FAST_INVERSE = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_FALSE = 3
    PRECISION_1ULP_FTZ_FALSE = 4


class ReciprocalAlgo(IntEnum):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class ExpAlgo(IntEnum):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class LnAlgo(IntEnum):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class LogAlgo(IntEnum):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


@dataclass(frozen=True)
class DivConfig:
    algo: DivAlgo = DivAlgo.INTRINSIC


@dataclass(frozen=True)
class SqrtConfig:
    algo: SqrtAlgo = SqrtAlgo.INTRINSIC


@dataclass(frozen=True)
class RsqrtConfig:
    algo: RsqrtAlgo = RsqrtAlgo.INTRINSIC


@dataclass(frozen=True)
class ReciprocalConfig:
    algo: ReciprocalAlgo = ReciprocalAlgo.INTRINSIC


@dataclass(frozen=True)
class ExpConfig:
    algo: ExpAlgo = ExpAlgo.INTRINSIC


@dataclass(frozen=True)
class LnConfig:
    algo: LnAlgo = LnAlgo.INTRINSIC


@dataclass(frozen=True)
class LogConfig:
    algo: LogAlgo = LogAlgo.INTRINSIC


DEFAULT_DIV_CONFIG = DivConfig()
DEFAULT_SQRT_CONFIG = SqrtConfig()
DEFAULT_RSQRT_CONFIG = RsqrtConfig()
DEFAULT_RECIPROCAL_CONFIG = ReciprocalConfig()
DEFAULT_EXP_CONFIG = ExpConfig()
DEFAULT_LN_CONFIG = LnConfig()


def configured(op: Lanewise, config: Any) -> Lanewise:
    """`op` as its config has it. npusim rounds every algorithm correctly, so they differ only on subnormals."""
    algo = config[0] if isinstance(config, tuple) and len(config) == 1 else getattr(config, "algo", None)
    if not isinstance(algo, IntEnum) or type(algo).__name__ != f"{op.name}Algo":
        raise TypeError(f"{op.name}'s config is a {op.name}Config that holds a {op.name}Algo, not {config!r}")
    if algo and not (core := current_core()).soc.register_based:
        core.fail("unsupported", f"{op.name} takes no config on {core.soc.name}")
    return _keeping_subnormals(op) if algo.name.endswith(("FTZ_FALSE", "FAST_INVERSE")) else op


@cache
def _keeping_subnormals(op: Lanewise) -> Lanewise:
    return replace(op, keeps_subnormals=True)
