// The 16-bit floats of host code: classes around their bits.
#pragma once

#include <cstdint>

namespace Ops::Base {

// A uint16_t is taken as the bits, and any other number as a value.
struct fp16_t {
  fp16_t() = default;
  fp16_t(uint16_t bits) : val(bits) {}
  template <typename T>
  fp16_t(T number) : val(__builtin_bit_cast(uint16_t, static_cast<_Float16>(static_cast<float>(number)))) {}
  operator float() const { return __builtin_bit_cast(_Float16, val); }
  float toFloat() const { return *this; }
  uint16_t val = 0;
};

struct bfloat16 {
  bfloat16() = default;
  template <typename T>
  bfloat16(T number) : value(__builtin_bit_cast(uint16_t, static_cast<__bf16>(static_cast<float>(number)))) {}
  operator float() const { return __builtin_bit_cast(__bf16, value); }
  uint16_t value = 0;
};

}  // namespace Ops::Base
