// The bounded copies of the `securec` library.
#pragma once

#include <cstddef>

#include "npusim_host/layout.h"

using errno_t = int;
#define EOK 0

errno_t memset_s(void* destination, size_t capacity, int byte, size_t count);
errno_t memcpy_s(void* destination, size_t capacity, const void* source, size_t count);
errno_t memmove_s(void* destination, size_t capacity, const void* source, size_t count);
errno_t strcpy_s(char* destination, size_t capacity, const char* source);

// Many tilings fill a struct and copy it into the raw tiling data, which is how we learn its fields.
template <typename T>
errno_t memcpy_s(void* destination, size_t capacity, const T* source, size_t count) {
  npusim::host::NoteType<T>(destination);
  return memcpy_s(destination, capacity, static_cast<const void*>(source), count);
}
