// What clang's code expects of a compiler runtime, and older systems lack: conversions of the 16-bit floats.
// All round to nearest, ties to even.
#include <stdint.h>

namespace {

// The bits of `value` in a 16-bit format with `fraction` bits after the point.
uint16_t narrowed(double value, int fraction) {
  const auto bits = __builtin_bit_cast(uint64_t, value);
  const auto sign = static_cast<uint16_t>((bits >> 48) & 0x8000);
  const int top = (1 << (15 - fraction)) - 1;
  const uint64_t infinity = static_cast<uint64_t>(top) << fraction;
  const uint64_t tail = bits & ((1ULL << 52) - 1);
  if (__builtin_isnan(value)) {
    return sign | infinity | (1U << (fraction - 1)) | (tail >> (52 - fraction));
  }
  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023 + (top / 2);
  const int dropped = 52 - fraction + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 54) {
    return sign;
  }
  const uint64_t whole = tail | (1ULL << 52);
  const uint64_t kept = (whole + (1ULL << (dropped - 1)) - 1 + ((whole >> dropped) & 1)) >> dropped;
  const uint64_t result = kept + (exponent < 1 ? 0 : static_cast<uint64_t>(exponent - 1) << fraction);
  return sign | (result < infinity ? result : infinity);
}

float widened(uint16_t bits) {
  const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16;
  const uint32_t rest = static_cast<uint32_t>(bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) {
    return __builtin_bit_cast(float, sign | 0x7f800000 | rest);
  }
  const float magnitude = __builtin_bit_cast(float, rest) * 0x1p112F;
  return __builtin_bit_cast(float, sign | __builtin_bit_cast(uint32_t, magnitude));
}

}  // namespace

#pragma GCC visibility push(hidden)
extern "C" {
void* __dso_handle = static_cast<void*>(&__dso_handle);

float __extendhfsf2(_Float16 value) { return widened(__builtin_bit_cast(uint16_t, value)); }
double __extendhfdf2(_Float16 value) { return widened(__builtin_bit_cast(uint16_t, value)); }
_Float16 __truncsfhf2(float value) { return __builtin_bit_cast(_Float16, narrowed(value, 10)); }
_Float16 __truncdfhf2(double value) { return __builtin_bit_cast(_Float16, narrowed(value, 10)); }
__bf16 __truncsfbf2(float value) { return __builtin_bit_cast(__bf16, narrowed(value, 7)); }
__bf16 __truncdfbf2(double value) { return __builtin_bit_cast(__bf16, narrowed(value, 7)); }
}
#pragma GCC visibility pop
