"""The high-level library: functions built from basic instructions, and their scratch sizes."""

# ruff: noqa: F401
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # npusim.ascendc exports these, and imports each on first use
    from npusim.ascendc.library.broadcast import BroadCast, Broadcast, BroadcastTiling, GetBroadcastTilingInfo
    from npusim.ascendc.library.circular import Acos, Asin, Atan, Cos, Sin, Tan
    from npusim.ascendc.library.configs import (
        AtanAlgo,
        AtanConfig,
        CosAlgo,
        CosConfig,
        ErfAlgo,
        ErfConfig,
        PowerAlgo,
        PowerConfig,
        SinAlgo,
        SinConfig,
        TanhAlgo,
        TanhConfig,
    )
    from npusim.ascendc.library.exponential import Acosh, Asinh, Erf, Log, Log2, Log10, Power, Sigmoid, Tanh
    from npusim.ascendc.library.factors import (
        GetAcoshTmpBufferFactorSize,
        GetAcosTmpBufferFactorSize,
        GetAsinhTmpBufferFactorSize,
        GetAsinTmpBufferFactorSize,
        GetAtanTmpBufferFactorSize,
        GetCeilTmpBufferFactorSize,
        GetCosTmpBufferFactorSize,
        GetErfTmpBufferFactorSize,
        GetFloorTmpBufferFactorSize,
        GetLog2TmpBufferFactorSize,
        GetLog10TmpBufferFactorSize,
        GetLogTmpBufferFactorSize,
        GetPowerTmpBufferFactorSize,
        GetRoundTmpBufferFactorSize,
        GetSignTmpBufferFactorSize,
        GetSinTmpBufferFactorSize,
        GetTanhTmpBufferFactorSize,
        GetTanTmpBufferFactorSize,
        GetTruncTmpBufferFactorSize,
    )
    from npusim.ascendc.library.fills import Arange, ArithProgression, Fill, InitGlobalMemory
    from npusim.ascendc.library.sizes import (
        GetAcoshMaxMinTmpSize,
        GetAcosMaxMinTmpSize,
        GetArangeMaxMinTmpSize,
        GetArithProgressionMaxMinTmpSize,
        GetAsinhMaxMinTmpSize,
        GetAsinMaxMinTmpSize,
        GetAtanMaxMinTmpSize,
        GetBroadCastMaxMinTmpSize,
        GetCeilMaxMinTmpSize,
        GetCosMaxMinTmpSize,
        GetErfMaxMinTmpSize,
        GetFloorMaxMinTmpSize,
        GetLog2MaxMinTmpSize,
        GetLog10MaxMinTmpSize,
        GetLogMaxMinTmpSize,
        GetPowerMaxMinTmpSize,
        GetRoundMaxMinTmpSize,
        GetSigmoidMaxMinTmpSize,
        GetSignMaxMinTmpSize,
        GetSinMaxMinTmpSize,
        GetTanhMaxMinTmpSize,
        GetTanMaxMinTmpSize,
        GetTruncMaxMinTmpSize,
    )
    from npusim.ascendc.library.whole import Ceil, Floor, Round, Sign, Trunc
