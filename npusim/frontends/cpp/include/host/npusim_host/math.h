// Integer helpers of the operator repositories. Each has the vendor's answer for a divisor of zero.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace Ops::Base {

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> FloorDiv(T value, T divisor) {
  return divisor == 0 ? value : static_cast<T>(value / divisor);
}

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> FloorAlign(T value, T unit) {
  return unit == 0 ? T{0} : static_cast<T>(value - (value % unit));
}

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> CeilDiv(T value, T divisor) {
  const bool up = divisor != 0 && value % divisor != 0 && (value < 0) == (divisor < 0);
  return static_cast<T>(FloorDiv(value, divisor) + (up ? 1 : 0));
}

// A result that does not fit is the type's largest value.
template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> CeilAlign(T value, T unit) {
  T result = 0;
  return __builtin_mul_overflow(CeilDiv(value, unit), unit, &result) ? std::numeric_limits<T>::max() : result;
}

template <typename T>
std::enable_if_t<std::is_floating_point_v<T>, bool> IsFloatEqual(T a, T b) {
  if (std::isinf(a) || std::isinf(b)) {
    return !std::isunordered(a, b) && std::signbit(a) == std::signbit(b);
  }
  return std::fabs(a - b) <= std::numeric_limits<T>::epsilon();
}

inline uint64_t LastPow2(uint64_t value) { return uint64_t{1} << (63 - __builtin_clzll(value | 1)); }

}  // namespace Ops::Base
