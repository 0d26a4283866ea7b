// The vendor compiler's own words and types, which a kernel uses without including anything.
#pragma once

#include "npusim/types.h"

#define __aicore__
#define __global__
#define __host__
#define __host_aicore__
#define __vector__
#define __aiv__
#define __cube__ __attribute__((unavailable("npusim does not model cube kernels: the gap is ours")))
#define __mix__(cube, vector) NPUSIM_WITH_CUBES_##cube
#define NPUSIM_WITH_CUBES_0
#define NPUSIM_WITH_CUBES_1 __cube__
#define __schedmode__(mode)
#define __kfc_workspace__
#define __gm__
#define __ubuf__
#define __local_mem__
#define __simd_vf__ __attribute__((section("npusim_vector_functions")))
#define __simd_callee__
#define __no_simd_vf_fusion__
#define __callee__
#define __BLOCK_LOCAL__
#define __WORKGROUP_LOCAL__
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __forceinline__ inline
#define __tiling_data_ptr__ const
#define GM_ADDR uint8_t*

using half = _Float16;
using float16_t = _Float16;
using float32_t = float;
using bfloat16_t = __bf16;
#define bfloat16_t bfloat16_t  // some kernels define it themselves unless it is a macro

// A type that only vector instructions compute with.
#define NPUSIM_STORAGE_TYPE(Name, dtype, bits)               \
  struct Name {                                              \
    uint8_t storage;                                         \
  };                                                         \
  template <>                                                \
  inline constexpr const char* npusim::kDtype<Name> = dtype; \
  template <>                                                \
  inline constexpr int64_t npusim::kBits<Name> = bits;

NPUSIM_STORAGE_TYPE(int4b_t, "int4", 4)
NPUSIM_STORAGE_TYPE(fp8_e4m3fn_t, "float8_e4m3fn", 8)
NPUSIM_STORAGE_TYPE(fp8_e5m2_t, "float8_e5m2", 8)
NPUSIM_STORAGE_TYPE(fp8_e8m0_t, "fp8_e8m0", 8)
NPUSIM_STORAGE_TYPE(hifloat8_t, "hifloat8", 8)
NPUSIM_STORAGE_TYPE(fp4x2_e2m1_t, "fp4x2_e2m1", 8)
NPUSIM_STORAGE_TYPE(fp4x2_e1m2_t, "fp4x2_e1m2", 8)
NPUSIM_STORAGE_TYPE(int4x2_t, "int4x2", 8)
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

#ifndef likely
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#endif

namespace AscendC {

using ::int4b_t;
using TEventID = int8_t;
using TTagType = int32_t;
using BinaryDefaultType = void;  // as a template argument: take the type from the operands

template <class T>
struct Complex {
  T real;
  T imag;
};

// Every core here is a vector core.
constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

}  // namespace AscendC

template <>
inline constexpr const char* npusim::kDtype<AscendC::Complex<float>> = "complex64";
template <>
inline constexpr const char* npusim::kDtype<AscendC::Complex<half>> = "complex32";

constexpr int32_t g_coreType = AscendC::AIV;
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)
