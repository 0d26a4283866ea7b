"""The parameter structs of instructions, with pyasc's keywords and defaults."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from npusim import ascendc as ac
from npusim.frontends.pyasc.diagnostics import surprising
from npusim.frontends.pyasc.dtypes import data_type
from npusim.frontends.pyasc.values import RunTime, lower, scalar

_REQUIRED = inspect.Parameter.empty


class Params(RunTime):
    __slots__ = ("_raw",)
    __signature__: ClassVar[inspect.Signature]
    _build: ClassVar[Callable[..., Any]]

    def __init__(self, *args: Any, **keywords: Any) -> None:
        try:
            bound = self.__signature__.bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"asc.{type(self).__name__}{self.__signature__}: {error}") from None
        bound.apply_defaults()
        object.__setattr__(self, "_raw", type(self)._build(*map(lower, bound.args)))

    def lowered(self) -> Any:
        return self._raw  # type: ignore[attr-defined]

    def __setattr__(self, name: str, value: Any) -> None:
        surprising(
            f"setting {name} changes nothing: in pyasc a {type(self).__name__} keeps the values it was made with\n"
            "make a new one"
        )

    def __repr__(self) -> str:
        return repr(self.lowered())


CLASSES: dict[str, type[Params]] = {}


def _define(name: str, build: Callable[..., Any] | None = None, **defaults: Any) -> None:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(k, kind, default=v) for k, v in defaults.items()])
    members = {"__slots__": (), "__signature__": signature, "_build": build or getattr(ac, name)}
    CLASSES[name] = type(name, (Params,), members)


def _typed_padding(dtype: Any, is_pad: bool, left: int, right: int, value: Any) -> ac.DataCopyPadExtParams:
    return ac.DataCopyPadExtParams(is_pad, left, right, scalar(value, data_type(dtype)))


_BURSTS: dict[str, Any] = {"block_count": 1, "block_len": 0, "src_stride": 0, "dst_stride": 0}
_PADDING: dict[str, Any] = {"is_pad": False, "left_padding": 0, "right_padding": 0, "padding_value": 0}

_define(
    "BinaryRepeatParams",
    dst_blk_stride=1,
    src0_blk_stride=1,
    src1_blk_stride=1,
    dst_rep_stride=8,
    src0_rep_stride=8,
    src1_rep_stride=8,
)
_define("UnaryRepeatParams", dst_blk_stride=1, src_blk_stride=1, dst_rep_stride=8, src_rep_stride=8)
_define("BrcbRepeatParams", dst_blk_stride=1, dst_rep_stride=8)
_define("CopyRepeatParams", dst_stride=0, src_stride=0, dst_repeat_size=0, src_repeat_size=0)
_define("DataCopyParams", **_BURSTS)
_define("DataCopyExtParams", **_BURSTS, rsv=0)
_define("DataCopyPadParams", **_PADDING)
_define(
    "DataCopyPadExtParams",
    _typed_padding,
    dtype=_REQUIRED,
    **_PADDING,
)
_define("GatherMaskParams", src0_block_stride=1, repeat_times=1, src0_repeat_stride=0, src1_repeat_stride=0)
_define(
    "MrgSort4Info", element_lengths=_REQUIRED, if_exhausted_suspension=False, valid_bit=15, repeat_times=1
)
_define(
    "MrgSortSrcList",
    lambda dtype, *lists: ac.MrgSortSrcList(*lists),
    dtype=_REQUIRED,
    src1=_REQUIRED,
    src2=_REQUIRED,
    src3=None,
    src4=None,
)
_define(
    "TransDataTo5HDParams",
    dst_high_half=False,
    src_high_half=False,
    repeat_times=1,
    dst_rep_stride=0,
    src_rep_stride=0,
)
_define(
    "TransposeParamsExt",
    n_size=0,
    c_size=0,
    h_size=0,
    w_size=0,
    transpose_type=ac.TransposeType.TRANSPOSE_ND2ND_B16,
)
_define("VdeqInfo", scale=_REQUIRED, offset=_REQUIRED, sign_mode=_REQUIRED)
_define("QuantConfig", ac.AscendQuantConfig, calc_count=0, offset_count=0, scale_count=0, work_local_size=0)
#: It belongs to `asc.adv`.
QuantConfig = CLASSES.pop("QuantConfig")
_define("GatherRepeatParams", dst_blk_stride=1, dst_rep_stride=8)
