"""TPipe, queues and TBuf. They are AscendC's own, so findings call a buffer by the user's variable."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from npusim import ascendc as ac
from npusim.ascendc.decode.arguments import as_int
from npusim.ascendc.missing import not_modelled
from npusim.ascendc.names import assigned_name
from npusim.findings.sites import user_frames
from npusim.frontends.pyasc.diagnostics import refused
from npusim.frontends.pyasc.dtypes import INT32, DataType
from npusim.frontends.pyasc.state import core_state, launch_state
from npusim.frontends.pyasc.tensors import LocalTensor, Partial, dimensions
from npusim.frontends.pyasc.values import Number, lower, result
from npusim.machine.context import current_core


def _constant(value: Any, what: str) -> Any:
    if isinstance(value, Number):
        refused(f"a run-time value as a queue's {what}", "annotate the parameter with asc.ConstExpr")
    return lower(value)


def _element_type(dtype: Any, call: str) -> Any:
    return (
        not_modelled(f"{call}(tensor), the in-place API,") if isinstance(dtype, LocalTensor) else lower(dtype)
    )


class TQueBind(Partial, ac.TQueBind):
    """With `insert_sync` the compiler drops enque and deque: deque gives the tensor allocated last."""

    _lacking: ClassVar[tuple[str, ...]] = ("init_buf_handle", "init_start_buf_handle")
    _latest: ac.LocalTensor | None = None

    def __init__(
        self, src: Any = ac.TPosition.VECIN, dst: Any = ac.TPosition.VECIN, depth: int = 0, mask: int = 0
    ) -> None:
        ac.TQueBind.__init__(
            self, _constant(src, "position"), _constant(dst, "position"), _constant(depth, "depth")
        )

    def alloc_tensor(self, dtype: Any = None, tensor: Any = None) -> LocalTensor:
        self._latest = self.AllocTensor(_element_type(tensor or dtype, "alloc_tensor"))
        return LocalTensor.of(self._latest)

    def enque(self, tensor: LocalTensor, src_user_pos: Any = None, dst_user_pos: Any = None) -> None:
        if not launch_state().insert_sync:
            route = () if src_user_pos is None else (src_user_pos, dst_user_pos)
            self.EnQue(*route, lower(tensor))

    def deque(
        self, dtype: Any = None, src_user_pos: Any = None, dst_user_pos: Any = None, tensor: Any = None
    ) -> LocalTensor:
        element_type = _element_type(tensor or dtype, "deque")
        if launch_state().insert_sync and self._latest:
            return LocalTensor.of(self._latest.ReinterpretCast(element_type))
        return LocalTensor.of(self.DeQue(element_type))

    def free_tensor(self, tensor: LocalTensor) -> None:
        self.FreeTensor(lower(tensor))

    def free_all_event(self) -> None:
        self.FreeAllEvent()

    def has_idle_buffer(self) -> Number:
        return result(self.HasIdleBuffer(), INT32)

    def has_tensor_in_que(self) -> Number:
        return result(self.HasTensorInQue(), INT32)

    def vacant_in_que(self) -> Number:
        return result(self.VacantInQue(), INT32)

    def get_tensor_count_in_que(self) -> Number:
        return result(self.GetTensorCountInQue(), INT32)


class TQue(TQueBind, ac.TQue):
    def __init__(self, pos: Any = ac.TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        ac.TQue.__init__(self, _constant(pos, "position"), _constant(depth, "depth"))


class TBuf(Partial, ac.TBuf):
    _lacking: ClassVar[tuple[str, ...]] = ("alloc_tensor", "free_tensor", "enque", "deque")

    def __init__(self, pos: Any) -> None:
        ac.TBuf.__init__(self, _constant(pos, "position"))

    def get(self, dtype: DataType, len: Any = None, shape: Any = None) -> LocalTensor:
        return LocalTensor.of(self.Get(lower(dtype), lower(len)))

    def get_with_offset(self, size: Any, buf_offset: Any, dtype: DataType) -> LocalTensor:
        return LocalTensor.of(self.GetWithOffset(lower(dtype), lower(size), lower(buf_offset)))


class _Arena(Partial):
    """What a TPipe and a TBufPool share."""

    def init_buffer(self, que: Any = None, num: Any = None, len: Any = None, buf: Any = None) -> None:
        """`init_buffer(que, num, len)`, or `init_buffer(buf, num)` where `num` is the length in bytes."""
        self.InitBuffer(que or buf, lower(num), lower(len))

    def init_buf_pool(self, buf_pool: TBufPool, len: Any = 0, share_buf: TBufPool | None = None) -> None:
        self.InitBufPool(buf_pool, lower(len), share_buf)

    def reset(self) -> None:
        self.Reset()


class TBufPool(_Arena, ac.TBufPool):
    def __init__(self, pos: Any, buf_id_size: int = 4) -> None:
        ac.TBufPool.__init__(self, _constant(pos, "position"), _constant(buf_id_size, "buf_id_size"))


class TPipe(_Arena, ac.TPipe):
    _lacking: ClassVar[tuple[str, ...]] = ("get_base_addr",)

    def __new__(cls) -> TPipe:
        """The compiler merges the kernel's TPipe with the one that LocalTensorAuto needs."""
        state = core_state()
        pipe, state.implicit_pipe = state.implicit_pipe, None
        if pipe is None:
            if current_core().tpipe:
                refused("a second TPipe", "get the first with asc.get_tpipe_ptr()")
            pipe = super().__new__(cls)
            ac.TPipe.__init__(pipe)
        return pipe

    def __init__(self) -> None:
        pass

    def init(self) -> None:
        self.Init()

    def destroy(self) -> None:
        self.Destroy()

    def alloc_event_id(self, event: ac.HardEvent = ac.HardEvent.V_S) -> Number:
        return result(self.AllocEventID(event), INT32)

    def fetch_event_id(self, event: ac.HardEvent = ac.HardEvent.V_S) -> Number:
        return result(self.FetchEventID(event), INT32)

    def release_event_id(self, id: Any, event: ac.HardEvent = ac.HardEvent.V_S) -> None:
        self.ReleaseEventID(event, lower(id))


class LocalTensorAuto(LocalTensor):
    """A tensor that the compiler places. A run-time loop gets the same bytes in every round."""

    __slots__ = ()

    def __init__(self, dtype: DataType, shape: Any) -> None:
        core, state = current_core(), core_state()
        size = math.prod(as_int(length, "a dimension") for length in dimensions(shape)) * dtype.sizeof()
        calls = tuple((frame.f_code, frame.f_lasti) for frame in user_frames())
        key = (calls, state.copies[calls], size)
        state.copies[calls] += 1
        if key not in state.automatic:
            if not core.tpipe:
                state.implicit_pipe = TPipe()
            state.automatic[key] = ac.TBuf(name=assigned_name(core.site(), "a LocalTensorAuto"))
            core.tpipe.InitBuffer(state.automatic[key], size)
        self._raw = state.automatic[key].Get(lower(dtype), size // dtype.sizeof())
