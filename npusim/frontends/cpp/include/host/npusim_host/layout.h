// Describes a tiling struct to Python, so that its fields keep their C++ names.
//
// A layout is JSON: a NumPy type code; ["array", length, layout]; or ["struct", name, size, fields,
// generated], where each field is [name, offset, layout], and `generated` is true for a struct of
// BEGIN_TILING_DATA_DEF.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

namespace npusim::host {

template <typename T, typename = void>
constexpr bool kGenerated = false;
template <typename T>
constexpr bool kGenerated<T, typename T::NpusimGenerated> = true;

// Builds that JSON from the calls that `__builtin_dump_struct` makes, as if it were printing.
class Layout {
 public:
  template <typename T>
  static const char* Of() {
    static const char* const text = [] {
      Layout layout;
      layout.Add<T>();
      return layout.Finish();
    }();
    return text;
  }

 private:
  template <typename T>
  void Add() {
    if constexpr (std::is_array_v<T>) {
      OpenArray(std::extent_v<T>);
      Add<std::remove_cv_t<std::remove_extent_t<T>>>();
      Write("]");
    } else if constexpr (std::is_class_v<T> || std::is_union_v<T>) {
      alignas(T) static char sample[sizeof(T)];
      Members members{*this, sample, sizeof(T)};
      __builtin_dump_struct(reinterpret_cast<T*>(sample), members);
      Write(kGenerated<T> ? "],true]" : "],false]");
    } else if constexpr (std::is_enum_v<T>) {
      Add<std::underlying_type_t<T>>();
    } else if constexpr (std::is_same_v<T, bool>) {
      Scalar('b', 1);
    } else if constexpr (std::is_floating_point_v<T>) {
      Scalar('f', sizeof(T));
    } else {
      Scalar(std::is_signed_v<T> ? 'i' : 'u', sizeof(T));
    }
  }

  // The builtin walks into a member that is an aggregate. We take such a member's name as a prefix.
  struct Members {
    Layout& layout;
    const char* start;
    size_t size;
    bool opened = false;
    bool any = false;
    const char* path[16] = {};
    size_t depth = 0;

    void operator()(const char* format, const char* first = "", const char* second = "",
                    const char* name = nullptr);

    // An array, or a class that is no aggregate, arrives as a pointer. Another pointer is left out.
    template <typename T>
    void operator()(const char* format, const char* /*indent*/, const char* /*type*/, const char* name,
                    const T& value) {
      if constexpr (std::is_pointer_v<T>) {
        using Member = std::remove_cv_t<std::remove_pointer_t<T>>;
        if constexpr (std::is_array_v<Member> || std::is_class_v<Member> || std::is_arithmetic_v<Member>) {
          if (std::strstr(format, "*%p") != nullptr) {
            Field<Member>(name, value);
          }
        }
      } else {
        Field<T>(name, &value);
      }
    }

    // A bit-field has no address, and is left out.
    template <typename Width, typename T>
    void operator()(const char*, const char*, const char*, const char*, Width, T) {}

    template <typename T>
    void Field(const char* name, const void* address) {
      if (Open(name, address)) {
        layout.Add<T>();
        layout.Write("]");
      }
    }
    bool Open(const char* name, const void* address);
  };

  void OpenArray(size_t length);
  void Scalar(char kind, size_t size);
  void Write(const char* text);
  const char* Finish() const { return text_; }

  char* text_ = nullptr;  // one for each type, kept to the end
  size_t length_ = 0;
};

// Tells the runtime that the tiling data is a T, if `destination` is where the tiling data starts.
void NoteLayout(const void* destination, const char* layout);

template <typename T>
void NoteType(const void* destination) {
  if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T>) {
    NoteLayout(destination, Layout::Of<T>());
  }
}

}  // namespace npusim::host
