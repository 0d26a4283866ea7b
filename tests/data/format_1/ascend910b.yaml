# Atlas A2, and Atlas A3, which has the same core.
#
# Grades: [doc] the vendor's manual, [src] the vendor's source, [fit] inferred from published values.
# Nothing was measured on a device. Paths are in asc-devkit 9.1.0 unless another repository is named;
# MANUAL is docs/zh/api/SIMD-API/基础API/. docs/chips.md explains every key.
format: 1
family: ascend910b
arch: 2201
default: Ascend910B1

# Case, punctuation and the prefix "Ascend" do not matter in any name.
aliases:
  Ascend910B1: [Atlas A2, A2, dav-2201, dav-c220]
  Ascend910_9391: [Ascend910_93, Ascend910C, Atlas A3, A3]

# [src] runtime, src/platform/platform_config/*/<name>.ini
variants:
  Ascend910B1: {vector_cores: 48, cube_cores: 24, clock_mhz: 1850, l2_size: 192 MiB}
  Ascend910B2: {vector_cores: 48, cube_cores: 24, clock_mhz: 1800, l2_size: 192 MiB}
  Ascend910B2C: {vector_cores: 48, cube_cores: 24, clock_mhz: 1800, l2_size: 192 MiB}
  Ascend910B3: {vector_cores: 40, cube_cores: 20, clock_mhz: 1800, l2_size: 192 MiB}
  Ascend910B4: {vector_cores: 40, cube_cores: 20, clock_mhz: 1500, l2_size: 96 MiB}
  Ascend910B4-1: {vector_cores: 40, cube_cores: 20, clock_mhz: 1500, l2_size: 168 MiB}
  Ascend910_9362: {vector_cores: 40, cube_cores: 20, clock_mhz: 1500, l2_size: 168 MiB}
  Ascend910_9363: {vector_cores: 40, cube_cores: 20, clock_mhz: 1500, l2_size: 168 MiB}
  Ascend910_9372: {vector_cores: 40, cube_cores: 20, clock_mhz: 1800, l2_size: 192 MiB}
  Ascend910_9381: {vector_cores: 48, cube_cores: 24, clock_mhz: 1800, l2_size: 192 MiB}
  Ascend910_9382: {vector_cores: 48, cube_cores: 24, clock_mhz: 1800, l2_size: 192 MiB}
  Ascend910_9391: {vector_cores: 48, cube_cores: 24, clock_mhz: 1850, l2_size: 192 MiB}
  Ascend910_9392: {vector_cores: 48, cube_cores: 24, clock_mhz: 1850, l2_size: 192 MiB}

ub_size: 196352            # [src] impl/utils/tiling/platform/platform_ascendc.cpp: 256 B go to cube messages
ub_stack_end: 196480       # [src] impl/basic_api/kernel_pop_stack_buffer.h: the device holds back one message
ub_capacity: 196608        # [src] impl/basic_api/utils/kernel_utils_constants.h, TOTAL_UB_SIZE
ub_scratch_offset: 188416  # [src] the same file, TMP_UB_OFFSET; inside what a kernel may allocate
ub_physical: 196608        # [doc] the guide to UB bank conflicts
block_size: 32             # [src] opbase, include/op_common/op_host/util/platform_util.h
system_workspace: 16 MiB   # [src] platform_ascendc.cpp, GetLibApiWorkSpaceSize

max_buffers: 64            # [src] impl/basic_api/kernel_tpipe_impl.h
event_ids: 8               # [doc] MANUAL 同步控制/核内同步/
queue_sync: events         # [src] impl/basic_api/kernel_tquebind_impl.h
mutex_ids: 0
vector_in_order: false     # [doc] MANUAL 同步控制/核内同步/

pad_value_fills_filler: false  # [doc] MANUAL Memory矢量计算/数据搬运/GM与UB数据搬运/
compact_padding: false         # [doc] the same
signed_copy_gaps: false        # [doc] the same
zero_work_is_safe: true        # [doc] MANUAL Memory矢量计算/SIMD计算说明/
register_based: false          # [src] impl/basic_api/dav_c220/
count_form_resets_mask: true   # [src] impl/basic_api/dav_c220/kernel_operator_vec_binary_impl.h
select_uses_scratch: true      # [src] impl/basic_api/dav_c220/kernel_operator_vec_cmpsel_impl.h
bitwise_counts_16_bit: true    # [src] impl/basic_api/dav_c220/kernel_operator_vec_binary_impl.h
equality_only: int32           # [doc] MANUAL Memory矢量计算/比较与选择/Compare.md
statistics_path: two_kernels   # [src] ops-math, the aclnn layer of the standard deviation operators

numerics:
  reciprocal: estimate       # [fit] the examples of MANUAL Memory矢量计算/基础算术/
  fused_multiply_add: false  # [fit] the examples of MANUAL Memory矢量计算/复合计算/
  flush_subnormals: false    # [doc] by implication, docs/zh/guide/跨代迁移兼容性指南/3510架构迁移指导/
  nan_is_unequal: false      # [doc] docs/zh/api/附录/Memory矢量计算接口边界值汇总.md
  reduce_sum: sequential     # [doc] MANUAL Memory矢量计算/归约计算/ReduceSum.md
  masked_reduction: keep     # [doc] MANUAL Memory矢量计算/归约计算/
  library: memory            # [src] impl/adv_api/detail/math/

# [doc] each instruction's page under MANUAL. A star marks a type that only the count form takes.
# Where the types of source and destination may differ, this is the source's.
dtypes:
  # bool is [src]: the copies look only at an element's size.
  DataCopy DataCopyPad: bool int8 uint8 int16 uint16 float16 bfloat16 int32 uint32 float32 int64 uint64 float64
  SetAtomicAdd SetAtomicMax SetAtomicMin: int8 int16 float16 bfloat16 int32 float32
  Add Sub Mul Max Min Adds Muls Maxs Mins: float16 float32 int16 int32
  Div Abs Exp Ln Sqrt Rsqrt Reciprocal LeakyRelu: float16 float32
  Subs Divs Neg: ""
  Relu: float16 float32 int32
  AddRelu SubRelu: float16 float32 int16
  Axpy MulAddDst FusedMulAdd MulAddRelu: float16 float32
  # The 32-bit types are [src]; see bitwise_counts_16_bit.
  And Or: int16 uint16 int32* uint32*
  Not: int16 uint16
  ShiftLeft ShiftRight: int16 uint16 int32 uint32
  Compare Compares CompareScalar: float16 float32 int32
  Select: float16 float32
  Duplicate Copy Brcb Gather GatherMask: float16 float32 bfloat16 int16 uint16 int32 uint32
  CreateVecIndex: float16 float32 int16 int32
  ReduceSum ReduceMax ReduceMin: float16 float32
  WholeReduceSum WholeReduceMax WholeReduceMin: float16 float32
  BlockReduceSum BlockReduceMax BlockReduceMin PairReduceSum: float16 float32
  Transpose: float16 int16 uint16
  TransDataTo5HD: float16 float32 int8 uint8 int16 uint16 int32 uint32
  Sort Sort32 MrgSort Concat Extract: float16 float32

# [doc] MANUAL Memory矢量计算/类型转换/Cast.md; [src] impl/basic_api/dav_c220/kernel_operator_vec_vconv_impl.h
casts:
  float32 to float16: RINT FLOOR CEIL ROUND TRUNC ODD NONE
  float32 to bfloat16 float32 int16 int32 int64: RINT FLOOR CEIL ROUND TRUNC
  float16 bfloat16 int16 to float32: NONE
  float16 to int4 int8 uint8: RINT FLOOR CEIL ROUND TRUNC NONE
  float16 to int16 int32: RINT FLOOR CEIL ROUND TRUNC
  bfloat16 to int32: RINT FLOOR CEIL ROUND TRUNC
  int4 int8 uint8 to float16: NONE
  int16 to float16: RINT FLOOR CEIL ROUND TRUNC NONE
  int32 to float32: RINT FLOOR CEIL ROUND TRUNC NONE
  int32 to float16: RINT FLOOR CEIL ROUND TRUNC ODD NONE  # the mode is ignored; SetDeqScale applies
  int32 to int16 int64: NONE
  int64 to int32: NONE
  int64 to float32: RINT FLOOR CEIL ROUND TRUNC
