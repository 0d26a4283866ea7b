// The header that every kernel includes. What is the same on all chips is
// precompiled from npusim_kernel.h.
#pragma once

#include "npusim_kernel.h"

#ifndef NPUSIM_PROGRAM  // its host code has these names as ge::DT_FLOAT
#include "npusim_codes.h"
#endif

#if __NPU_ARCH__ >= 3000
using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
#include "npusim_vector_calls.h"
#endif

namespace AscendC {

#if __NPU_ARCH__ >= 3000
constexpr uint32_t TOTAL_UB_SIZE = 248 * 1024;
constexpr uint32_t VECTOR_REG_WIDTH = 256;
constexpr uint32_t VECTOR_REG_WIDTH_2XVL = 512;
constexpr uint32_t ONE_BLOCK_SIZE = 32;
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
#else
constexpr uint32_t TOTAL_UB_SIZE = 192 * 1024;
#endif

}  // namespace AscendC
