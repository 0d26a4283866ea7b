"""pyasc's functions, as two tables over `npusim.ascendc`: `asc.*` and `asc.adv.*`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from npusim import ascendc as ac
from npusim.frontends.pyasc import library
from npusim.frontends.pyasc.dtypes import BIT, INT32, TYPES, UINT16, UINT32, UINT64, DataType
from npusim.frontends.pyasc.forms import forward
from npusim.frontends.pyasc.state import core_state, launch_state
from npusim.frontends.pyasc.tensors import GlobalAddress, LocalTensor
from npusim.frontends.pyasc.values import Number, at_run_time, converted, lower, result
from npusim.machine.context import current_core

BASIC: dict[str, Callable[..., Any]] = {}
ADVANCED: dict[str, Callable[..., Any]] = {}

_RENAMED = {
    "bitwise_and": "And",
    "bitwise_or": "Or",
    "bitwise_not": "Not",
    "ib_set": "IBSet",
    "ib_wait": "IBWait",
    "icache_preload": "ICachePreLoad",
    "get_icache_preload_status": "GetICachePreloadStatus",
}
_INT64 = TYPES["int64"]
_SET_MASK = "is_set_mask:isSetMask"
_REPEATS = f"mask repeat_times repeat_params {_SET_MASK}"
_STRIDES = "dst_rep_stride src_blk_stride src_rep_stride"
_SCRATCH = "count:calCount temp_buffer:sharedTmpBuffer is_reuse_source:isReuseSource"


def _define(
    names: str,
    *overloads: str,
    target: Callable[..., Any] | None = None,
    returns: DataType | None = None,
    table: dict[str, Callable[..., Any]] = BASIC,
) -> None:
    """Without `target`, each name calls the AscendC function of that name in CamelCase."""
    for name in names.split():
        function = target or getattr(ac, _RENAMED.get(name) or name.title().replace("_", ""))
        shown = name if table is BASIC else f"adv.{name}"
        table[name] = forward(shown, function, *overloads, returns=returns)


def _unless_insert_sync(function: Callable[..., None]) -> Callable[..., None]:
    def call(*args: Any, **keywords: Any) -> None:
        if not launch_state().insert_sync:  # which erases the kernel's own synchronisation
            function(*args, **keywords)

    return call


def _flag(function: Callable[..., None]) -> Callable[..., None]:
    return _unless_insert_sync(lambda event, event_id=0: function(event, event_id))


def _select(*args: Any, **keywords: Any) -> None:
    if isinstance(args[-1], ac.SELMODE):  # in AscendC this form's mode is a template argument
        args = (args[-1], *args[:-1])
    ac.Select(*args, **keywords)


def _trans_data(dst: Any, src: Any, params: Any) -> None:
    rows = dst.numpy().tolist() if isinstance(dst, ac.LocalTensor) else dst
    if not rows or isinstance(rows[0], ac.LocalTensor):
        ac.TransDataTo5HD(dst, src, params)
    elif (dtype := core_state().addressed.get(rows[0])) is not None:
        ac.TransDataTo5HD(dtype, dst, src, params)
    else:
        raise TypeError("trans_data_to_5hd takes addresses from get_phy_addr, which tell it the element type")


def set_pad_value(padding_value: Any, pos: Any = None) -> None:
    """Set what data_copy_pad pads with. A constant is an int32 or a float32, whatever the copy's type."""
    typed = at_run_time(padding_value)
    ac.SetPadValue(typed.value, typed.dtype.numpy)


def _set_vector_mask(*args: Any) -> None:
    *words, dtype, mode = args
    ac.SetVectorMask(dtype, *words, mode=ac.MaskMode(mode))


def _clean_cache(entire_type: Any, dst: Any, dcci_dst: Any = None) -> None:
    ac.DataCacheCleanAndInvalid(entire_type, dcci_dst, dst)


def _sort(dst: Any, *rest: Any, is_full_sort: bool = False) -> None:
    ac.Sort(dst.dtype, is_full_sort, dst, *rest)


def _mrg_sort_result() -> tuple[Number, ...]:
    return tuple(result(count, UINT16) for count in ac.GetMrgSortResult())


def _pop_stack_buffer(dtype: np.dtype, position: Any = ac.TPosition.VECCALC) -> LocalTensor:
    return LocalTensor.of(ac.PopStackBuffer(dtype, position))


def _printf(desc: str, *params: Any) -> None:
    ac.printf(desc, *map(lower, params))


def scalar_cast(value_in: Any, dtype: DataType, round_mode: ac.RoundMode) -> Number:
    """A float32 scalar as float16 or int32."""
    value = converted(value_in, TYPES["float32"])
    return result(ac.ScalarCast(np.float32, dtype.numpy, round_mode, value), dtype)


def get_sys_workspace() -> GlobalAddress:
    """The library's own part of the workspace."""
    workspace = ac.GetSysWorkSpacePtr()
    return GlobalAddress.of(ac.GlobalTensor(np.uint8) if workspace is None else workspace)


def _swapped(function: Callable[[int, int], int]) -> Callable[[int, int], int]:
    return lambda first, second: function(second, first)


def _on_a_vector_core(value: int) -> Callable[[], int]:
    def ask() -> int:
        current_core()
        return value

    return ask


# Lane by lane
_define(
    "add sub mul div max min bitwise_and bitwise_or add_relu sub_relu mul_add_dst fused_mul_add fused_mul_add_relu",
    "dst src0 src1 count is_set_mask:",
    f"dst src0 src1 {_REPEATS}",
)
_define("abs exp ln reciprocal relu sqrt rsqrt bitwise_not", "dst src count", f"dst src {_REPEATS}")
_define(
    "adds muls maxs mins leaky_relu shift_left shift_right",
    f"dst src scalar count {_SET_MASK}",
    f"dst src scalar {_REPEATS}",
)
_define(
    "add_deq_relu add_relu_cast sub_relu_cast mul_cast",
    "dst src0 src1 count is_set_mask:",
    f"dst src0 src1 {_REPEATS}",
)
_DEQ = "is_vec_deq:isVecDeq half_block:halfBlock"
_define("cast_deq", f"dst src count {_DEQ}", f"dst src {_REPEATS} {_DEQ}")
_define("axpy", "dst src scalar count", f"dst src scalar {_REPEATS}")
_define("cast", "dst src round_mode count", f"dst src round_mode {_REPEATS}")
_define(
    "duplicate",
    "dst scalar count is_set_mask:",
    f"dst scalar mask repeat_times dst_block_stride dst_repeat_stride {_SET_MASK}",
)

# Compare and select
_define(
    "compare",
    "dst src0 src1 cmp_mode count",
    f"dst src0 src1 cmp_mode {_REPEATS}",
    f"src0 src1 cmp_mode mask repeat_params {_SET_MASK}",
)
_define("compare_scalar", "dst src0 src1_scalar cmp_mode count", f"dst src0 src1_scalar cmp_mode {_REPEATS}")
_define(
    "select",
    "dst sel_mask src0 src1 sel_mode count",
    f"dst sel_mask src0 src1 sel_mode {_REPEATS}",
    "dst sel_mask src0 repeat_times repeat_params",
    "dst src0 src1 repeat_times repeat_params sel_mode",
    target=_select,
)
_define("get_cmp_mask", "dst")
_define("set_cmp_mask", "src")

# Reductions
_define(
    "reduce_sum",
    "dst src shared_tmp_buffer count",
    "dst src shared_tmp_buffer mask repeat_time src_rep_stride",
)
_define(
    "reduce_max reduce_min",
    "dst src shared_tmp_buffer count cal_index:calIndex",
    "dst src shared_tmp_buffer mask repeat_time src_rep_stride cal_index:calIndex",
)
_define("whole_reduce_sum", f"dst src mask repeat_time {_STRIDES} {_SET_MASK}")
_define("whole_reduce_max whole_reduce_min", f"dst src mask repeat_time {_STRIDES} order:order {_SET_MASK}")
_define("block_reduce_sum block_reduce_max block_reduce_min", f"dst src repeat mask {_STRIDES}")
_define("pair_reduce_sum", f"dst src repeat_time mask {_STRIDES} {_SET_MASK}")
_define(
    "repeat_reduce_sum",
    f"dst src repeat_time mask dst_blk_stride src_blk_stride dst_rep_stride src_rep_stride {_SET_MASK}",
)

# Moving data
_define("data_copy", "dst src count", "dst src repeat_params")
_define("data_copy_pad", "dst src data_copy_params", "dst src data_copy_params pad_params")
BASIC["set_pad_value"] = set_pad_value
_define("copy", f"dst src mask repeat_time repeat_params {_SET_MASK}")
_define("brcb", "dst src0 repeat_times repeat_params")
_define(
    "gather",
    "dst src src_offset src_base count",
    "dst src src_offset src_base mask repeat_times dst_rep_stride",
)
_define("gatherb", "dst src0 offset repeat_times repeat_params")
_define(
    "scatter",
    "dst src dst_offset dst_base count",
    "dst src dst_offset dst_base mask repeat_times src_rep_stride",
)
_define("gather_mask", "dst src0 src1_pattern reduce_mode mask params gather_mask_mode:", returns=UINT64)
_define("transpose", "dst src", "dst src shared_tmp_buffer params")
_define(
    "trans_data_to_5hd",
    "dst_or_list src_or_list params",
    "dst_list src_list params",
    "dst src params",
    target=_trans_data,
)

# Sorting
_define("sort32", "dst src0 src1 repeat_time")
_define("sort", "dst concat index tmp repeat_time is_full_sort:is_full_sort", target=_sort)
_define(
    "mrg_sort",
    "dst sort_list params",
    "dst sort_list element_count_list sorted_num valid_bit repeat_time is_exhausted_suspension:isExhaustedSuspension",
)
# The compiler emits these two for float, whatever is sorted.
_define("get_sort_len", "elem_count", target=partial(ac.GetSortLen, np.float32), returns=UINT32)
_define("get_sort_offset", "elem_offset", target=partial(ac.GetSortOffset, np.float32), returns=UINT32)
_define("get_mrg_sort_result", target=_mrg_sort_result)

# Ordering
_define("set_flag", "event event_id:event_id", target=_flag(ac.SetFlag))
_define("wait_flag", "event event_id:event_id", target=_flag(ac.WaitFlag))
_define("pipe_barrier", "pipe", target=_unless_insert_sync(ac.PipeBarrier))
_define(
    "sync_all",
    "is_aiv_only:isAIVOnly",
    "gm_workspace ub_workspace used_cores:usedCores is_aiv_only:isAIVOnly",
)
_define("data_sync_barrier", "arg0")
_define("wait_pre_block notify_next_block", "gm_workspace ub_workspace")
_define("ib_set ib_wait", "gm_workspace ub_workspace block_idx event_id is_aiv_only:isAIVOnly")
_define(
    "cross_core_set_flag",
    "flag_id mode_id pipe",
    target=lambda id, mode, pipe: ac.CrossCoreSetFlag(mode, pipe, id),
)
_define(
    "cross_core_wait_flag",
    "flag_id mode_id pipe",
    target=lambda id, mode, pipe: ac.CrossCoreWaitFlag(id, modeId=mode, pipe=pipe),
)
_define("data_cache_clean_and_invalid", "entire_type dst dcci_dst:dcci_dst", target=_clean_cache)

# Modes
_define("reset_mask set_mask_count set_mask_norm set_atomic_none init_soc_state")
_define("set_vector_mask", "length dtype mode", "mask_high mask_low dtype mode", target=_set_vector_mask)
_define("set_atomic_add set_atomic_max set_atomic_min set_atomic_type", "dtype")
_define("set_deq_scale", "scale", "scale offset sign_mode", "vdeq vdeq_info")

# The launch and the core
_define("get_block_idx get_block_num get_data_block_size_in_bytes", returns=INT32)
_define("ascend_is_aiv", target=_on_a_vector_core(1), returns=BIT)
_define("ascend_is_aic", target=_on_a_vector_core(0), returns=BIT)
_define("get_sub_block_idx get_task_ratio get_icache_preload_status", returns=_INT64)
_define("get_sub_block_num", returns=UINT64)
_define("scalar_count_leading_zero count_bits_cnt_same_as_sign_bit", "value_in", returns=_INT64)
for _name, _count in (("count_of_value", ac.GetBitCount), ("sff_value", ac.GetSFFValue)):
    _define(f"scalar_get_{_name}", "value_in count_value", target=_swapped(_count), returns=_INT64)
BASIC["scalar_cast"] = scalar_cast
BASIC["get_sys_workspace"] = get_sys_workspace
_define("get_shape_size", "shape_info", returns=INT32)
_define("data_cache_preload", "src cache_offset")
_define("icache_preload", "pre_fetch_len")
_define("metrics_prof_start metrics_prof_stop")
_define("print_time_stamp", "desc_id")
_define("dump_acc_chk_point", "tensor index count_off dump_size")
_define("get_tpipe_ptr", target=ac.GetTPipePtr)
_define("pop_stack_buffer", "dtype position:position", target=_pop_stack_buffer)
_define("set_sys_workspace", "workspace")
_define("dump_tensor", "tensor desc dump_size shape_info:")
_define("trap", target=lambda: ac.ascendc_assert(False, "the kernel called asc.trap"))
BASIC["printf"] = _printf

_define(
    "acos acosh asin asinh atan atanh ceil cos cosh erf erfc floor frac round sign sin sinh tan tanh trunc",
    f"dst src {_SCRATCH}",
    table=ADVANCED,
)
_define("log", "dst src count:calCount temp_buffer: is_reuse_source:isReuseSource", table=ADVANCED)
_define("power xor", f"dst src0 src1 {_SCRATCH}", table=ADVANCED)
_define(
    "exp",
    "dst src count taylor_expand_level temp_buffer:scratch is_reuse_source:reuse",
    target=library.exp,
    table=ADVANCED,
)
_define(
    "quant",
    "dst src scale offset count:count temp_buffer:scratch reuse_source: config:config",
    target=library.quant,
    table=ADVANCED,
)
_define(
    "rmsnorm",
    "dst src gamma epsilon tiling temp_buffer:scratch basic_block:isBasicBlock",
    target=library.rmsnorm,
    table=ADVANCED,
)
_define("axpy", f"dst src scalar {_SCRATCH}", target=library.axpy, table=ADVANCED)
_define(
    "softmax",
    "dst sum max src tiling temp_buffer:sharedTmpBuffer reuse_source:isReuseSource basic_block:isBasicBlock "
    "data_format_nz:isDataFormatNZ",
    target=library.softmax,
    table=ADVANCED,
)
ADVANCED.update(library.TILINGS)
_define("extract", "dst_value dst_index src repeat_time", table=ADVANCED)
_define("concat", "dst src tmp repeat_time", table=ADVANCED)
