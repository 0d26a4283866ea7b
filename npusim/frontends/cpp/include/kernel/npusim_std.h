// AscendC::Std and the vendor's type traits, which mirror the standard library's.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

namespace AscendC {
namespace Std {

using std::add_const, std::add_const_t, std::add_pointer, std::add_pointer_t, std::bool_constant;
using std::add_cv, std::add_cv_t, std::add_volatile, std::add_volatile_t, std::is_reference,
    std::is_reference_v;
using std::add_lvalue_reference, std::add_lvalue_reference_t, std::add_rvalue_reference,
    std::add_rvalue_reference_t;
using std::conditional, std::conditional_t, std::conjunction, std::decay, std::decay_t, std::declval;
using std::disjunction, std::enable_if, std::enable_if_t, std::false_type, std::forward, std::get;
using std::index_sequence, std::integer_sequence, std::integral_constant, std::is_array, std::is_array_v;
using std::is_base_of, std::is_base_of_v, std::is_const, std::is_const_v, std::is_convertible;
using std::is_convertible_v, std::is_integral, std::is_integral_v, std::is_pointer, std::is_pointer_v;
using std::is_same, std::is_same_v, std::is_signed, std::is_signed_v, std::is_unsigned, std::is_unsigned_v;
using std::is_void, std::is_void_v, std::make_index_sequence, std::make_tuple, std::move, std::remove_const;
using std::remove_const_t, std::remove_cv, std::remove_cv_t, std::remove_pointer, std::remove_pointer_t;
using std::remove_reference, std::remove_reference_t, std::tie, std::true_type, std::tuple;
using std::remove_volatile, std::remove_volatile_t;
using std::tuple_element, std::tuple_size, std::tuple_size_v;

template <class T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <class T>
inline constexpr bool is_floating_point_v =
    std::is_floating_point_v<T> || is_same_v<T, half> || is_same_v<T, bfloat16_t>;
template <class T>
using is_floating_point = bool_constant<is_floating_point_v<T>>;
template <class T, class... Others>
inline constexpr bool is_one_of_v = (is_same_v<T, Others> || ...);
template <class T, class... Others>
using is_one_of = bool_constant<is_one_of_v<T, Others...>>;

template <class T, class U>
constexpr T min(T a, U b) {
  return a < b ? a : b;
}

template <class T, class U>
constexpr T max(T a, U b) {
  return a > b ? a : b;
}

template <class T>
constexpr T abs(T value) {
  return value < static_cast<T>(0) ? -value : value;
}

template <class T>
T sqrt(T value) {
  return static_cast<T>(__builtin_sqrtf(static_cast<float>(value)));
}

template <class T, class U>
constexpr auto ceil_division(T a, U b) {
  return (a + b - 1) / b;
}

template <class T, class U>
constexpr auto ceil_div(T a, U b) {
  return ceil_division(a, b);
}

template <class T, class U>
constexpr auto ceil_align(T a, U b) {
  return ceil_division(a, b) * b;
}

}  // namespace Std

template <class T, class U>
using IsSameType = std::is_same<T, U>;
template <bool condition, class T, class U>
using Conditional = std::conditional<condition, T, U>;
template <class T, T value>
using IntegralConstant = std::integral_constant<T, value>;
using TrueType = std::true_type;
using FalseType = std::false_type;

template <class T, class... Others>
constexpr bool SupportType() {
  return Std::is_one_of_v<T, Others...>;
}

template <class T, size_t... sizes>
constexpr bool SupportBytes() {
  return ((sizeof(T) == sizes) || ...);
}

}  // namespace AscendC
