"""The names whose C++ side is not generated, and the spellings of the basic calls."""

from npusim.ascendc.regbase.namespace import Reg
from npusim.ascendc.spelling import Spelling


def _is_instruction_or_register(value: object) -> bool:
    return callable(value) and not value.__module__.endswith((".enums", ".params"))


#: Python's stand-ins for what C++ has in the language, and aids for debugging in Python.
PYTHON_ONLY = frozenset(
    {"allow", "choose", "static_cast", "ubuf", "LocalTensor.numpy", "GlobalTensor.numpy"}
    | {f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
    | {"complex32", "hifloat8_t", "fp8_e8m0_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t", "int4x2_t"}
)

#: Written by hand in include/kernel, because they are macros or constexpr, or need no call at all.
BY_HAND = frozenset(
    {"printf", "PRINTF", "ascendc_assert", "ASSERT", "KERNEL_TASK_TYPE_DEFAULT", "TILING_KEY_IS"}
    | {"event_t", "TEventID", *(f"EVENT_ID{number}" for number in range(8))}
    | {"CeilDivision", "AlignUp", "GetDataBlockSizeInBytes", "GetVecLen", "GetTPipePtr", "PopStackBuffer"}
    | {"TensorDesc", "ListTensorDesc"}
    | {"VEC_SCOPE", "asc_vf_call", "VF_CALL", "AIC", "AIV", "MIX", "g_coreType"}
    | {f"Reg.{name}" for name in Reg.__all__ if _is_instruction_or_register(getattr(Reg, name))}
    | {"ShapeInfo", "NdDmaLoopInfo", "NdDmaParams", "MultiCopyLoopInfo", "MultiCopyParams"}
    | {"Async", "GetUBSizeInBytes", "LocalMemAllocator.Alloc"}
    | {"ASCEND_IS_AIV", "ASCEND_IS_AIC", "ASCEND_IS_NOT_AIV", "ASCEND_IS_NOT_AIC"}
    | {
        f"{tensor}.{method}"
        for tensor in ("LocalTensor", "GlobalTensor")
        for method in ("ReinterpretCast", "GetValue", "SetValue", "GetPhyAddr", "GetSize")
    }
    | {"GlobalTensor.SetGlobalBuffer", "LocalTensor.GetLength", "LocalTensor.SetSize"}
    | {"LocalTensor.SetBufferLen", "LocalTensor.SetAddrWithOffset", "LocalTensor.GetPosition"}
)

#: Classes of include/kernel that take in generated methods.
TENSORS = ("LocalTensor", "GlobalTensor")
#: Classes that are generated under another name, as the base of one in include/kernel.
BASES = {"TPipe": "TPipeCalls", "LocalMemAllocator": "LocalMemAllocatorCalls"}

_PADDING = "bool isPad = false; uint8_t leftPadding = 0; uint8_t rightPadding = 0; {} paddingValue = {{}}"
_POINTER = Spelling(returns="uint8_t*")
_EVENT_ID = Spelling(returns="TEventID")
_UINT32 = Spelling(returns="uint32_t")

#: As if declared with `spelling.cpp`, which takes precedence.
SPELLINGS = {
    "TQue": Spelling(("TPosition pos, int32_t depth, auto mask = 0",)),
    "TQueBind": Spelling(("TPosition src, TPosition dst, int32_t depth, auto mask = 0",)),
    "TBuf": Spelling(("TPosition pos = TPosition::VECCALC",)),
    "TPipe.FetchEventID": _EVENT_ID,
    "TPipe.AllocEventID": _EVENT_ID,
    "GetUserWorkspace": _POINTER,
    "GetSortLen": _UINT32,
    "GetSortOffset": _UINT32,
    "GetConcatTmpSize": _UINT32,
    "GetSortTmpSize": _UINT32,
    "ToFloat": Spelling(returns="float"),
    "ToBfloat16": Spelling(returns="bfloat16_t"),
    "Ceil": Spelling(returns="void"),
    "Concat": Spelling(updates="concat"),
    "GatherMask": Spelling(updates="rsvdCnt"),
    "MrgSort": Spelling(updates="sortedNum"),
    "GetMrgSortResult": Spelling(out=4),
    "DataCopyPadExtParams": Spelling(("typename T",), fields=_PADDING.format("T")),
    "DataCopyPadParams": Spelling(fields=_PADDING.format("uint64_t")),
    "MrgSortSrcList": Spelling(
        ("typename T",), fields="; ".join(f"LocalTensor<T> src{number} = {{}}" for number in range(1, 5))
    ),
    "MrgSort4Info": Spelling(
        fields="uint16_t elementLengths[4] = {}; bool ifExhaustedSuspension = false; uint16_t validBit = 0; "
        "uint16_t repeatTimes = 1"
    ),
    "Pattern.Reduce": Spelling(types=True),
}
