# Ascend 950PR and 950DT.
#
# Grades: [doc] the vendor's manual, [src] the vendor's source, [fit] inferred from published values.
# Nothing was measured on a device. Paths are in asc-devkit 9.1.0 unless another repository is named;
# MANUAL is docs/zh/api/SIMD-API/基础API/. docs/chips.md explains every key.
format: 1
family: ascend950
arch: 3510
default: Ascend950PR_9589

# Case, punctuation and the prefix "Ascend" do not matter in any name. The family was once called 910_95.
aliases:
  Ascend950PR_9589: [Ascend950PR, Ascend910_95, Ascend910_9589, Atlas A5, A5, dav-3510, dav-c310]
  Ascend950PR_9579: [Ascend910_9579]
  Ascend950PR_9599: [Ascend910_9599]
  Ascend950DT_9581: [Ascend950DT]

# [src] runtime, src/platform/platform_config/*/<name>.ini
variants:
  Ascend950PR_950z: {vector_cores: 8, cube_cores: 4, clock_mhz: 1650, l2_size: 16 MiB}
  Ascend950PR_9579: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950PR_957b: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950PR_957bx: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950PR_957c: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950PR_957d: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 96 MiB}
  Ascend950PR_9589: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950PR_958b: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950PR_9599: {vector_cores: 72, cube_cores: 36, clock_mhz: 1800, l2_size: 128 MiB}
  Ascend950DT_950x: {vector_cores: 16, cube_cores: 8, clock_mhz: 1650, l2_size: 32 MiB}
  Ascend950DT_950y: {vector_cores: 16, cube_cores: 8, clock_mhz: 1650, l2_size: 32 MiB}
  Ascend950DT_9571: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9572: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9573: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9574: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9575: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9576: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9577: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9578: {vector_cores: 56, cube_cores: 28, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9581: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9581x: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9582: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9582x: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9583: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9584: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9585: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9586: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 128 MiB}
  Ascend950DT_9587: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9588: {vector_cores: 64, cube_cores: 32, clock_mhz: 1650, l2_size: 112 MiB}
  Ascend950DT_9591: {vector_cores: 72, cube_cores: 36, clock_mhz: 1800, l2_size: 128 MiB}
  Ascend950DT_9592: {vector_cores: 72, cube_cores: 36, clock_mhz: 1800, l2_size: 128 MiB}
  Ascend950DT_9595: {vector_cores: 72, cube_cores: 36, clock_mhz: 1800, l2_size: 128 MiB}
  Ascend950DT_9596: {vector_cores: 72, cube_cores: 36, clock_mhz: 1800, l2_size: 128 MiB}
  Ascend950DT_95A1: {vector_cores: 72, cube_cores: 36, clock_mhz: 1800, l2_size: 128 MiB}
  Ascend950DT_95A2: {vector_cores: 72, cube_cores: 36, clock_mhz: 1800, l2_size: 128 MiB}

ub_size: 253952            # [src] impl/utils/tiling/platform/platform_ascendc.cpp
ub_stack_end: 253952       # [src] impl/basic_api/kernel_pop_stack_buffer.h
ub_capacity: 253952        # [src] impl/basic_api/utils/kernel_utils_constants.h, TOTAL_UB_SIZE
ub_scratch_offset: 253952  # [src] the same file, TMP_UB_OFFSET; above what a kernel may allocate
ub_physical: 262144        # [doc] the guide to UB bank conflicts
block_size: 32             # [src] opbase, include/op_common/op_host/util/platform_util.h
system_workspace: 16 MiB   # [src] platform_ascendc.cpp, GetLibApiWorkSpaceSize

max_buffers: 64            # [src] impl/basic_api/dav_3510/kernel_tpipe_impl_c310.h
event_ids: 8               # [doc] MANUAL 同步控制/核内同步/
queue_sync: mutex          # [src] impl/basic_api/dav_3510/kernel_tpipe_impl_c310_vec.h
mutex_ids: 28              # [doc] MANUAL 同步控制/核内同步/
vector_in_order: true      # [src] impl/basic_api/kernel_reg.h: PipeBarrier<PIPE_V> compiles to nothing

pad_value_fills_filler: true  # [src] the data_copy_pad_gm2ub_ub2gm example expects it; the manual disagrees
compact_padding: true         # [doc] MANUAL Memory矢量计算/数据搬运/GM与UB数据搬运/
signed_copy_gaps: true        # [doc] the same
zero_work_is_safe: false      # [doc] MANUAL Memory矢量计算/SIMD计算说明/
register_based: true          # [src] impl/basic_api/dav_3510/
count_form_resets_mask: false  # [src] impl/basic_api/dav_3510/kernel_operator_vec_binary_impl.h
select_uses_scratch: false    # [src] impl/basic_api/dav_3510/kernel_operator_vec_cmpsel_impl.h
bitwise_counts_16_bit: false  # [doc] MANUAL Memory矢量计算/逻辑计算/And.md
equality_only: float64        # [doc] MANUAL Memory矢量计算/比较与选择/Compares.md
statistics_path: reduce_var   # [src] ops-math, the aclnn layer of the standard deviation operators

numerics:
  reciprocal: divide        # [src] impl/basic_api/dav_3510/kernel_operator_vec_unary_impl.h
  fused_multiply_add: true  # [doc] docs/zh/api/附录/Reg矢量计算接口精度标准汇总.md
  flush_subnormals: true    # [doc] the same
  nan_is_unequal: true      # [doc] docs/zh/api/附录/Reg矢量计算接口边界值汇总.md
  reduce_sum: folded        # [src] impl/basic_api/dav_3510/kernel_operator_vec_reduce_impl.h
  masked_reduction: zero    # [doc] MANUAL Memory矢量计算/归约计算/
  library: register         # [src] impl/adv_api/detail/math/

# [doc] each instruction's page under MANUAL. A star marks a type that only the count form takes.
# Where the types of source and destination may differ, this is the source's.
# Arithmetic on complex types, hifloat8 and fp4 is left out.
dtypes:
  DataCopy DataCopyPad: >-
    bool int8 uint8 float8_e4m3fn float8_e5m2 int16 uint16 float16 bfloat16 int32 uint32 float32
    int64 uint64 float64 complex64
  SetAtomicAdd SetAtomicMax SetAtomicMin: int8 int16 float16 bfloat16 int32 float32
  Add Sub Max Min: float16 float32 bfloat16 int16 uint16 int32 uint32 int8* uint8* int64* uint64*
  Mul: float16 float32 bfloat16 int16 uint16 int32 uint32 int64* uint64*
  Div: float16 float32 int16 uint16 int32 uint32 int64* uint64*
  Adds Maxs Mins: float16 float32 bfloat16 int16 int32 int8* uint8* int64* uint64*
  Muls Subs: float16 float32 bfloat16 int16 int32 int64* uint64*
  Divs Reciprocal MulAddDst MulAddRelu: float16 float32 int64* uint64*
  Neg: float16 float32 int8 int16 int32 int64
  Abs: float16 float32 int16 int32 int8* int64*
  Relu: float16 float32 int32 int64*
  Exp Ln Sqrt Rsqrt LeakyRelu: float16 float32
  AddRelu SubRelu: float16 float32 int16 int64* uint64*
  Axpy FusedMulAdd: float16 float32 bfloat16 int64* uint64*
  And Or ShiftLeft ShiftRight: int16 uint16 int32 uint32 int8* uint8* int64* uint64*
  Not: float16 float32 int16 uint16 int32 uint32 int8* uint8* int64* uint64*
  Compare Compares CompareScalar: >-
    float16 float32 bfloat16 int16 uint16 int32 uint32 int8* uint8* int64* uint64* float64*
  Select: float16 float32 bfloat16 int16 uint16 int32 uint32 int8* uint8* int64* uint64*
  Duplicate: >-
    float16 float32 bfloat16 int16 uint16 int32 uint32
    bool* int8* uint8* float8_e4m3fn* float8_e5m2* int64* uint64*
  Copy: float16 float32 bfloat16 float8_e4m3fn float8_e5m2 int8 uint8 int16 uint16 int32 uint32 int64 uint64
  Brcb: float16 float32 bfloat16 int8 uint8 int16 uint16 int32 uint32 int64 uint64
  Gather: float16 float32 bfloat16 int16 uint16 int32 uint32 int64 uint64 int8* uint8*
  GatherMask TransDataTo5HD: float16 float32 bfloat16 int8 uint8 int16 uint16 int32 uint32
  CreateVecIndex: float16 float32 int16 int32 int8* int64*
  ReduceSum: float16 float32 int64* uint64*
  ReduceMax ReduceMin: float16 float32 int16 uint16 int32 uint32 int64* uint64*
  WholeReduceSum WholeReduceMax WholeReduceMin: float16 float32 int16 uint16 int32 uint32
  BlockReduceSum BlockReduceMax BlockReduceMin PairReduceSum: float16 float32
  Transpose: float16 int16 uint16
  Sort Sort32 MrgSort Concat Extract: float16 float32

# [doc] MANUAL Memory矢量计算/类型转换/Cast.md; [src] impl/basic_api/dav_3510/kernel_operator_vec_vconv_impl.h
casts:
  float32 to float16: RINT FLOOR CEIL ROUND TRUNC ODD NONE
  float32 to bfloat16 float32 int16 int32 int64: RINT FLOOR CEIL ROUND TRUNC
  float32 to float8_e4m3fn float8_e5m2: RINT
  float16 bfloat16 int16 float8_e4m3fn float8_e5m2 to float32: NONE
  float16 to int4 int8 uint8: RINT FLOOR CEIL ROUND TRUNC NONE  # NONE is [src] only
  float16 to bfloat16 int16 int32: RINT FLOOR CEIL ROUND TRUNC
  bfloat16 to float16 int32: RINT FLOOR CEIL ROUND TRUNC
  int4 int8 uint8 to float16: NONE
  int4 to int16 bfloat16: NONE
  int8 to int16 int32: NONE
  uint8 to uint16 uint32: NONE
  int16 to float16: RINT FLOOR CEIL ROUND TRUNC NONE  # NONE is [src] only
  int16 to int4 uint8 int32 uint32: NONE
  uint16 to uint8 uint32: NONE
  int32 to float32: RINT FLOOR CEIL ROUND TRUNC NONE  # NONE is [src] only
  int32 to float16: RINT FLOOR CEIL ROUND TRUNC ODD NONE  # the mode is ignored; SetDeqScale applies
  int32 to uint8 int16 uint16 int64: NONE
  uint32 to uint8 int16 uint16: NONE
  int64 to int32: NONE
  int64 to float32: RINT FLOOR CEIL ROUND TRUNC

# The chip has these and npusim does not. It also casts hifloat8, fp4 and complex32, which have no dtype here.
casts_not_modelled:
  int64 to float64: RINT FLOOR CEIL ROUND TRUNC
  float64 to bfloat16 float32: RINT FLOOR CEIL ROUND TRUNC
  float64 to int32 int64: TRUNC
  complex64 to complex64: RINT FLOOR CEIL ROUND TRUNC
