// `kernel<<<cores, _, stream>>>(arguments)` in a whole program, which sources.py has rewritten as
// NPUSIM_LAUNCH.
//
// The program runs in the worker process, and its kernels in Python's. Both load the same library, so a
// launch sends its arguments as bytes, with the place of a function that calls the kernel on them.
#pragma once

#include <tuple>

#include "kernel_operator.h"

NPUSIM_UNCHECKED_BEGIN
namespace npusim {

struct LaunchConfig {
  int64_t cores;
  void* stream = nullptr;

  explicit LaunchConfig(int64_t count) : cores(count) {}
  template <class Unused>
  LaunchConfig(int64_t count, Unused /*unused*/, void* queue = nullptr) : cores(count), stream(queue) {}
};

// aclrtMalloc gives a void*, which the vendor's launch takes for any pointer.
struct AnyPointer {
  void* value;

  AnyPointer(void* pointer) : value(pointer) {}
  template <class T>
  operator T*() const {
    return static_cast<T*>(value);
  }
};

template <class Kernel, class... Arguments>
struct Closure {
  Kernel kernel;
  std::tuple<std::conditional_t<std::is_same_v<Arguments, void*>, AnyPointer, Arguments>...> arguments;

  static void Run() {
    StartCore();
    Parameter<Closure> copy;
    Closure& closure = copy.Fetch(0, 1).value;
    std::apply(closure.kernel, closure.arguments);
  }

  void ToPython(Writer& /*unused*/) const { Writer::Bytes('r', const_cast<Closure*>(this), sizeof(*this)); }
};

// A pointer as its address and dtype. Other arguments are of no interest to Python.
template <class T>
struct Described {
  const T& value;

  void ToPython(Writer& /*unused*/) const {
    if constexpr (std::is_pointer_v<T>) {
      Writer::Struct("", reinterpret_cast<int64_t>(value), kDtype<std::remove_pointer_t<T>>);
    } else {
      Writer::Token('n');
    }
  }
};

template <class Kernel>
struct Launcher {
  const char* name;
  LaunchConfig config;
  Kernel kernel;

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    using Launch = Closure<Kernel, Arguments...>;
    const Launch closure = {kernel, {arguments...}};
    Call("!launch", NPUSIM_CALLER, {},
         {name, reinterpret_cast<int64_t>(&Launch::Run), config.cores, config.stream, closure,
          Described<Arguments>{arguments}...});
  }
};

template <class Kernel>
Launcher<Kernel> LauncherOf(const char* name, LaunchConfig config, Kernel kernel) {
  return {name, config, kernel};
}

}  // namespace npusim
NPUSIM_UNCHECKED_END

#undef NPUSIM_LAUNCH
#define NPUSIM_LAUNCH(config, ...)                              \
  npusim::LauncherOf(#__VA_ARGS__, npusim::LaunchConfig config, \
                     [](auto&... npusim_arguments) { __VA_ARGS__(npusim_arguments...); })
