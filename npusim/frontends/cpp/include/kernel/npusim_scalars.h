// Scalar helpers and constants. They run natively, so a wrap inside one is found at the line that calls it.
#pragma once

#include <cmath>

#include "npusim_keywords.h"

// The vendor's compiler has these without a namespace.
template <class T, class U, class = std::enable_if_t<npusim::kIsElement<T> && npusim::kIsElement<U>>,
          class... None>
constexpr std::common_type_t<T, U> min(T a, U b, None... /*unused*/) {
  return b < a ? b : a;
}

template <class T, class U, class = std::enable_if_t<npusim::kIsElement<T> && npusim::kIsElement<U>>,
          class... None>
constexpr std::common_type_t<T, U> max(T a, U b, None... /*unused*/) {
  return a < b ? b : a;
}

namespace AscendC {

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t ConstCeil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

// It only keeps the compiler from moving accesses across it.
inline void Barrier() {}

constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t DEFAULT_C0_SIZE = 32;
constexpr int32_t DEFAULT_BLOCK_SIZE = 256;
constexpr int32_t BLOCK_CUBE = 16;
constexpr uint64_t FULL_MASK = ~0ULL;
constexpr uint8_t B64_BYTE_SIZE = 8;
constexpr uint8_t B32_BYTE_SIZE = 4;
constexpr uint8_t B16_BYTE_SIZE = 2;
constexpr uint8_t B8_BYTE_SIZE = 1;
constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;
constexpr uint32_t ONE_BLK_HALF_NUM = 16;
constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128;
constexpr uint32_t F32_INF = 0x7f800000;
constexpr uint32_t F32_NEG_INF = 0xff800000;
constexpr uint32_t F32_NAN = 0x7fc00000;

}  // namespace AscendC
