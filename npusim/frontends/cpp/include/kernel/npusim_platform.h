// The kernel-side helpers of the operator repositories' common library.
#pragma once

#include "kernel_operator.h"

namespace Ops::Base {

constexpr uint32_t GetUbBlockSize() { return 32; }
constexpr uint32_t GetVRegSize() { return 256; }

template <class T>
constexpr T FloorDiv(T a, T b) {
  return b == 0 ? a : a / b;
}

template <class T>
constexpr T CeilDiv(T a, T b) {
  return b == 0 ? a : (a / b) + (a % b == 0 ? 0 : 1);
}

template <class T>
constexpr T CeilAlign(T a, T b) {
  return CeilDiv(a, b) * b;
}

template <class T>
constexpr T FloorAlign(T a, T b) {
  return b == 0 ? 0 : a / b * b;
}

}  // namespace Ops::Base
