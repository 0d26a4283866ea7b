// The compiled part of libc++ that strings, containers and smart pointers need, as one translation unit.
// The sources come with the compiler. Exception classes and `new` are the system's (libstdc++.so.6).
#include <memory.cpp>  // first: it sets a macro that the headers read

#include <algorithm.cpp>
#include <call_once.cpp>
#include <functional.cpp>
#include <hash.cpp>
#include <mutex.cpp>
#include <new_helpers.cpp>
#include <optional.cpp>
#include <string.cpp>
#include <system_error.cpp>
#include <variant.cpp>
#include <verbose_abort.cpp>

// Constructors that libstdc++ does not export: it has these inline, and it cannot know libc++'s string.
std::bad_alloc::bad_alloc() noexcept = default;
std::bad_array_new_length::bad_array_new_length() noexcept = default;
std::bad_cast::bad_cast() noexcept = default;
std::logic_error::logic_error(const std::string& text) : logic_error(text.c_str()) {}
std::runtime_error::runtime_error(const std::string& text) : runtime_error(text.c_str()) {}
void std::__1::__throw_runtime_error(const char* text) { throw std::runtime_error(text); }

// libc++'s error_category.cpp sets a macro that system_error.cpp cannot live with, so these are ours.
std::error_category::~error_category() = default;
std::error_condition std::error_category::default_error_condition(int code) const noexcept {
  return {code, *this};
}
bool std::error_category::equivalent(int code, const error_condition& other) const noexcept {
  return default_error_condition(code) == other;
}
bool std::error_category::equivalent(const error_code& other, int code) const noexcept {
  return *this == other.category() && other.value() == code;
}
