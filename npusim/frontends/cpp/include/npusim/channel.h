// The one way from C++ into the simulator.
//
// A call is a line of tokens, which gives the function's name and the kinds of its arguments, and a row of
// 8-byte slots with their values. Python overwrites the slots of results. wire.py lists the tokens.
#pragma once

#include <initializer_list>

#include "npusim/types.h"

#define NPUSIM_CALLER __builtin_return_address(0)

NPUSIM_UNCHECKED_BEGIN
namespace npusim {

// Writes a value to the channel. After the call, the same steps read a result back.
class Writer {
 public:
  static void Token(char kind, const char* name = "");
  static void Slot(void* data, size_t size);
  static void Integer(void* value, size_t size, bool is_signed);
  static void Pointer(void* pointer, const char* dtype, size_t integer_size);
  static void Bytes(char kind, void* data, size_t size);
  static void Text(const char* text);
  static void Soc() { Token('c'); }

  template <class T>
  static void Ints(const T* items, size_t count) {
    Token('(');
    for (size_t i = 0; i < count; ++i) {
      Value(items[i]);
    }
    Token(')');
  }

  template <class... Fields>
  static void Struct(const char* name, const Fields&... fields) {
    Token('(', name);
    (Value(fields), ...);
    Token(')');
  }

  template <class T>
  static void Value(const T& value);
};

template <class T, class = void>
inline constexpr bool kHasToPython = false;
template <class T>
inline constexpr bool kHasToPython<T, std::void_t<decltype(&T::ToPython)>> = true;

template <class T>
inline constexpr bool kIsScalar =
    kIsElement<T> || std::is_enum_v<T> || std::is_pointer_v<T> || std::is_null_pointer_v<T>;

template <class T>
void Writer::Value(const T& value) {
  void* const place = const_cast<void*>(static_cast<const volatile void*>(&value));
  if constexpr (kHasToPython<T>) {
    Writer writer;
    value.ToPython(writer);
  } else if constexpr (std::is_same_v<std::decay_t<const T>, const char*> || std::is_same_v<T, char*>) {
    Text(value);
  } else if constexpr (std::is_array_v<T>) {
    Ints(&value[0], std::extent_v<T>);
  } else if constexpr (std::is_null_pointer_v<T>) {
    Token('n');
  } else if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (kHasToPython<Target>) {
      value == nullptr ? Token('n') : Value(*value);
    } else if constexpr (std::is_integral_v<Target>) {
      Pointer(place, kDtype<Target>, sizeof(Target));
    } else {
      Pointer(place, kDtype<Target>, 0);
    }
  } else if constexpr (std::is_same_v<T, bool>) {
    Token('b');
    Slot(place, 1);
  } else if constexpr (std::is_enum_v<T>) {
    Token(kEnumName<T>[0] == '\0' ? 'i' : 'e', kEnumName<T>);
    Integer(place, sizeof(T), std::is_signed_v<std::underlying_type_t<T>>);
  } else if constexpr (std::is_integral_v<T>) {
    Token(std::is_signed_v<T> ? 'i' : 'u');
    Integer(place, sizeof(T), std::is_signed_v<T>);
  } else {
    static_assert(kIsElement<T>, "npusim cannot pass a value of this type: the gap is ours");
    Token('f', kDtype<T>);
    Slot(place, sizeof(T));
  }
}

// The base of a class whose objects live in Python. One without arguments is made there on first use.
struct Object {
  mutable uint64_t handle = 0;

  void Put(const char* dtype) const {
    Writer::Token('o', dtype);
    Writer::Slot(&handle, sizeof(handle));
  }
};

struct Absent {};

// Any argument. Python sorts the overloads and checks the widths, as it does for a Python kernel.
struct Arg {
  using Transfer = void (*)(const void*);

  Transfer transfer = nullptr;
  const void* object = nullptr;  // null when the value is in `bits`
  uint64_t bits = 0;
  bool writable = false;

  Arg(Absent /*unused*/) {}
  Arg() : transfer(&Braces) {}
  Arg(std::initializer_list<Arg> items) : transfer(&Braces), object(items.begin()), bits(items.size()) {}

  template <class T, std::enable_if_t<kIsScalar<T> && !std::is_pointer_v<T>, int> = 0>
  Arg(T value) : transfer(&Put<T>) {
    __builtin_memcpy(&bits, &value, sizeof(value));
  }

  // A reference keeps an array from becoming a pointer, which has no length.
  template <class T, std::enable_if_t<std::is_pointer_v<T>, int> = 0>
  Arg(const T& pointer) : transfer(&Put<T>), bits(reinterpret_cast<uint64_t>(pointer)) {}

  template <class T, std::enable_if_t<kHasToPython<T>, int> = 0>
  Arg(const T& value) : transfer(&Put<T>), object(&value) {
    if constexpr (std::is_base_of_v<Object, T>) {
      value.Create(nullptr);
    }
  }

  template <class T, std::enable_if_t<std::is_array_v<T>, int> = 0>
  Arg(const T& items) : transfer(&Put<T>), object(&items) {}

  static Arg Custom(Transfer how, const void* what) {
    Arg arg = Absent();
    arg.transfer = how;
    arg.object = what;
    return arg;
  }

  template <class T>
  static void Put(const void* value) {
    Writer::Value(*static_cast<const T*>(value));
  }

  // Marks a braced list, whose items are at `object` and whose length is `bits`.
  static void Braces(const void* unused);
};

// An argument that Python may write to, if it is a variable.
struct Ref : Arg {
  Ref(Absent absent) : Arg(absent) {}
  Ref() = default;
  Ref(std::initializer_list<Arg> items) : Arg(items) {}

  template <class T, class Bare = std::remove_cv_t<std::remove_reference_t<T>>,
            std::enable_if_t<kIsScalar<Bare> || kHasToPython<Bare> || std::is_array_v<Bare>, int> = 0>
  Ref(T&& value) : Arg(value) {
    if constexpr (std::is_same_v<T, Bare&>) {
      object = &value;
      writable = true;
    }
  }
};

template <class T, class = void>
inline constexpr const char* kTagName = nullptr;
template <class T>
inline constexpr const char* kTagName<T, std::void_t<decltype(T::kNpusimTag)>> = T::kNpusimTag;

// A template argument that is a type.
template <class T>
Arg Type() {
  struct Local {
    static void Put(const void* /*unused*/) {
      kTagName<T> == nullptr ? Writer::Token('t', kDtype<T>) : Writer::Token('m', kTagName<T>);
    }
  };
  return Arg::Custom(&Local::Put, nullptr);
}

// Gives the next template argument a name.
Arg Named(const char* name);

// Runs `npusim.ascendc`'s `name`. `caller` is the return address of the function that the user called.
void Call(const char* name, const void* caller, std::initializer_list<Arg> template_arguments,
          std::initializer_list<Arg> arguments, Arg::Transfer result_transfer = nullptr,
          void* result = nullptr);

template <class Result>
Result Ask(const char* name, const void* caller, std::initializer_list<Arg> template_arguments,
           std::initializer_list<Arg> arguments) {
  if constexpr (std::is_void_v<Result>) {
    Call(name, caller, template_arguments, arguments);
  } else {
    Result result{};
    Call(name, caller, template_arguments, arguments, &Arg::Put<Result>, &result);
    return result;
  }
}

// The type of a tensor's or register's elements, of a pointer's target, or of a scalar itself.
template <class T, class = void>
struct Elements {};
template <class T>
struct Elements<T, std::enable_if_t<kIsElement<T>>> {
  using Type = T;
};
template <class T>
struct Elements<T*> {
  using Type = std::remove_cv_t<T>;
};
template <class T>
struct Elements<T, std::void_t<typename T::PrimType>> {
  using Type = typename T::PrimType;
};

// For host code, in the worker process: adds to the answer to the running request.
void Reply(const void* data, size_t size);
// For host code: a token for the user's line that is running, which `Worker.site` takes.
uint64_t Here();
// For a whole program: moves bytes that are too many for a call, and lets it end the process.
void SendBytes(const void* data, size_t size);
void ReceiveBytes(void* data, size_t size);
void AllowExit();
// Whether the running code is a kernel, and not host code.
bool IsKernel();

// Keeps the other threads of host code from making calls.
class Exclusive {
 public:
  Exclusive();
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;
  ~Exclusive();

 private:
  bool held_;
};

}  // namespace npusim
NPUSIM_UNCHECKED_END
