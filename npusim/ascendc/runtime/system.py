"""What a kernel can ask about its launch, and its tensor lists."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

from npusim.ascendc.decode.arguments import as_int, require_register_based
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.spelling import cpp
from npusim.ascendc.types.integers import WideIndex
from npusim.ascendc.types.tensors import GlobalTensor
from npusim.machine.context import current_core
from npusim.machine.memory.local import BLOCK
from npusim.numerics.dtypes import U8

ONE_BLK_SIZE = BLOCK
ONE_REPEAT_BYTE_SIZE = 256
MAX_REPEAT_TIMES = 255


def GetBlockIdx() -> int:
    """This core's number, from 0."""
    return WideIndex(current_core().index)


def GetBlockNum() -> int:
    """The number of cores launched."""
    return WideIndex(current_core().device.block_dim)


def GetSubBlockIdx() -> int:
    """This vector core's number within its AI core: 0, as a kernel without cube cores gets one of each."""
    return WideIndex(0)


def GetSubBlockNum() -> int:
    """The vector cores of one AI core: 1, in a kernel without cube cores."""
    return WideIndex(1)


def GetTaskRatio() -> int:
    """The vector cores launched for each block: 1, in a kernel without cube cores."""
    return WideIndex(1)


GetTaskRation = GetTaskRatio


@cpp(returns="uint32_t")
def GetRuntimeUBSize() -> int:
    """The bytes of UB that a kernel may use. ascend950 only."""
    core = current_core()
    require_register_based(core, "GetRuntimeUBSize or GetUBSizeInBytes")
    return core.soc.ub_capacity


GetUBSizeInBytes = GetRuntimeUBSize


class EngineType(IntEnum):
    AIC = 1
    AIV = 2


def Async(engine: EngineType, funPtr: Callable[..., Any], *args: Any) -> None:
    """Call `funPtr(*args)` on vector cores. Work for the cube cores is not modelled."""
    if EngineType(engine) != EngineType.AIV:
        not_modelled("Async on EngineType.AIC, the cube unit,")
    funPtr(*args)


def GetDataBlockSizeInBytes() -> int:
    """The size of a block: 32."""
    return BLOCK


def TILING_KEY_IS(key: int) -> bool:
    """Whether the tiling chose this key."""
    return current_core().device.tiling_key == key


def GetUserWorkspace(workspace: GlobalTensor) -> GlobalTensor:
    """The user's part of the workspace, which here is all of it."""
    return workspace.ReinterpretCast(U8)[-workspace.address] if workspace.address < 0 else workspace


@cpp(returns="uint8_t*")
def GetSysWorkSpacePtr() -> GlobalTensor | None:
    """The library's own part of the workspace, which ends where the user's starts. It has no bytes here.
    None in a kernel that has no workspace and has named none."""
    core = current_core()
    declared = (GlobalTensor.all_of(each) for each in core.device.allocations if each.role == "workspace")
    workspace = next(declared, core.device.shared.get("workspace"))
    return None if workspace is None else workspace.ReinterpretCast(U8)[-core.soc.system_workspace]


def SetSysWorkspace(workspace: GlobalTensor | None) -> None:
    """Name the workspace of a kernel that `launch` starts, for GetSysWorkSpacePtr."""
    current_core().device.shared["workspace"] = workspace


SetSysWorkSpace = SetSysWorkspaceForce = SetSysWorkspace


def CeilDivision(num1: int, num2: int) -> int:
    """num1 / num2, rounded up; 0 when num2 is 0."""
    return -(-as_int(num1, "num1") // divisor) if (divisor := as_int(num2, "num2")) else 0


def AlignUp(a: int, b: int) -> int:
    """`a` rounded up to a multiple of `b`."""
    return CeilDivision(a, b) * as_int(b, "b")


class TensorDesc:
    """The shape and address of one tensor of a list; `ListTensorDesc.GetDesc` fills it."""

    def __init__(self, dtype: Any = None) -> None:
        self.dtype = dtype
        self.index = 0
        self.tensor = GlobalTensor(dtype)

    def SetShapeAddr(self, shapePtr: Any) -> None:
        """On the device this gives the shape somewhere to go. Here it needs no room."""

    def GetDim(self) -> int:
        """The tensor's rank."""
        return len(self.tensor.allocation.shape)

    def GetShape(self, offset: int) -> int:
        """The extent of one axis."""
        return self.tensor.allocation.shape[offset]

    def GetIndex(self) -> int:
        """The tensor's place in its list."""
        return self.index

    def GetDataPtr(self) -> GlobalTensor:
        """The tensor's address."""
        return self.tensor

    GetDataObj = GetDataPtr


class ListTensorDesc:
    """A tensor list. An input declared with `many=True` arrives as one; it can also be indexed and iterated."""

    def __init__(
        self, data: Sequence[GlobalTensor] | ListTensorDesc = (), length: int = 0, shapeSize: int = 0
    ) -> None:
        self.Init(data)

    def Init(
        self, data: Sequence[GlobalTensor] | ListTensorDesc, length: int = 0, shapeSize: int = 0
    ) -> None:
        """Point at a tensor list. The two sizes are for the device's decoding of it, and not needed here."""
        self._tensors: list[GlobalTensor] = list(data)

    def GetSize(self) -> int:
        """The number of tensors."""
        return len(self._tensors)

    def GetDataPtr(self, *arguments: Any, index: Any = None) -> GlobalTensor:
        """`([dtype,] index)`: one tensor of the list."""
        arguments += () if index is None else (index,)
        index = as_int(arguments[-1], "index")
        if not 0 <= index < len(self._tensors):
            current_core().fail("out-of-bounds", f"tensor {index} of a list of {len(self._tensors)}")
        tensor = self._tensors[index]
        return tensor.ReinterpretCast(arguments[0]) if len(arguments) > 1 else tensor

    def GetDesc(self, desc: TensorDesc, index: int) -> None:
        """Fill `desc` with the shape and address of one tensor."""
        desc.index = index
        desc.tensor = self.GetDataPtr(index) if desc.dtype is None else self.GetDataPtr(desc.dtype, index)

    def __iter__(self) -> Any:
        return iter(self._tensors)

    __len__ = GetSize
    __getitem__ = GetDataPtr
