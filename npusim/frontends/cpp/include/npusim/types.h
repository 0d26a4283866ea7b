// The element types, under the names that NumPy has for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// Code between these two is not checked for wraps, and its lines are never reported.
// clang-format off
#define NPUSIM_UNCHECKED_BEGIN \
  _Pragma("clang attribute push(__attribute__((no_sanitize(\"integer\", \"undefined\", \"coverage\"))), apply_to = function)") \
  _Pragma("clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))")
#define NPUSIM_UNCHECKED_END _Pragma("clang attribute pop") _Pragma("clang attribute pop")
// clang-format on

namespace npusim {

// A pointer in one of these ranges is never real memory: it stands for a place in a tensor of GM, or in a
// buffer of UB. The low 32 bits of a pointer into UB are its address there.
constexpr uint64_t kGmStart = 15ULL << 40;
constexpr uint64_t kUbStart = 4ULL << 44;
constexpr uint64_t kUbEnd = 5ULL << 44;

template <class T>
constexpr const char* BuiltinName() {
  if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    constexpr const char* kNames[] = {"int8", "int16", "int32", "", "int64"};
    return kNames[sizeof(T) / 2];
  } else if constexpr (std::is_integral_v<T>) {
    constexpr const char* kNames[] = {"uint8", "uint16", "uint32", "", "uint64"};
    return kNames[sizeof(T) / 2];
  } else {
    return "";
  }
}

// The dtype of T, or "" if T is no element type.
template <class T>
inline constexpr const char* kDtype = BuiltinName<T>();
template <class T>
inline constexpr const char* kDtype<const T> = kDtype<T>;
template <class T>
inline constexpr const char* kDtype<volatile T> = kDtype<T>;
template <class T>
inline constexpr const char* kDtype<const volatile T> = kDtype<T>;
template <>
inline constexpr const char* kDtype<_Float16> = "float16";
template <>
inline constexpr const char* kDtype<__bf16> = "bfloat16";
template <>
inline constexpr const char* kDtype<float> = "float32";
template <>
inline constexpr const char* kDtype<double> = "float64";

template <class T>
inline constexpr bool kIsElement = kDtype<T>[0] != '\0';

// The width of an element in memory. Some types pack two into a byte.
template <class T>
inline constexpr int64_t kBits = 8 * sizeof(T);

// The name in `npusim.ascendc` of a generated enum, or "".
template <class T>
inline constexpr const char* kEnumName = "";

}  // namespace npusim
