// A kernel's loads and stores, which the thread sanitizer's instrumentation announces before it makes them.
//
// One in GM or UB becomes GetValue or SetValue, and a page is mapped at its address to carry the bytes.
// Any other store must stay within the core's stack and globals, so a kernel cannot damage Python.
#include <string.h>
#include <sys/mman.h>

#include "runtime.h"

namespace npusim {
namespace {

constexpr uint64_t kPage = 1 << 16;
constexpr size_t kMostPages = 64;
constexpr size_t kChunk = 4096;

uint64_t pages[kMostPages];
size_t oldest_page = 0;

struct {
  uint64_t address;
  size_t size;
  const void* caller;
} pending;

struct Block {
  void* data;
  size_t size;

  void ToPython(Writer& /*unused*/) const { Writer::Bytes('r', data, size); }
};

bool IsSimulated(uint64_t address) { return address >= kGmStart && address < kUbEnd; }

void MapPage(uint64_t address) {
  const uint64_t page = address & ~(kPage - 1);
  for (const uint64_t mapped : pages) {
    if (mapped == page) {
      return;
    }
  }
  uint64_t& entry = pages[oldest_page++ % kMostPages];
  if (entry != 0) {
    munmap(reinterpret_cast<void*>(entry), kPage);
  }
  void* const wanted = reinterpret_cast<void*>(page);
  entry = 0;
  if (mmap(wanted, kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != wanted) {
    Call("!unmapped", nullptr, {}, {});
  }
  entry = page;
}

void Map(uint64_t address, size_t size) {
  MapPage(address);
  MapPage(address + size - 1);
  MapPage(address);  // the second may have pushed the first out
}

void Fetch(const void* caller, uint64_t address, void* into, size_t size) {
  Block block{into, size};
  Call("!load", caller, {}, {static_cast<int64_t>(address - kGmStart), size}, &Arg::Put<Block>, &block);
}

void Deposit(const void* caller, uint64_t address, void* from, size_t size) {
  Call("!store", caller, {}, {static_cast<int64_t>(address - kGmStart), Block{from, size}});
}

void CheckStore(const void* caller, uint64_t address, size_t size) {
  if (IsKernel() && !current->stack.Holds(address, size) && !current->globals.Holds(address, size)) {
    Call("!stray", caller, {}, {address, size});
  }
}

void BeforeLoad(const void* caller, uint64_t address, size_t size) {
  if (IsSimulated(address)) {
    char bytes[16] = {};
    Fetch(caller, address, bytes, size);
    Map(address, size);
    memcpy(reinterpret_cast<void*>(address), bytes, size);
  }
}

void BeforeStore(const void* caller, uint64_t address, size_t size) {
  if (IsSimulated(address)) {
    FlushStore();
    Map(address, size);
    pending = {address, size, caller};
  } else {
    CheckStore(caller, address, size);
  }
}

// Copies `size` bytes from `from`, or fills them with `byte` if that is not negative.
void Move(const void* caller, char* to, const char* from, int byte, size_t size) {
  const auto target = reinterpret_cast<uint64_t>(to);
  const auto source = reinterpret_cast<uint64_t>(from);
  if (size > 0 && !IsSimulated(target)) {
    CheckStore(caller, target, size);
  }
  if (!IsSimulated(target) && !IsSimulated(source)) {
    byte < 0 ? memmove(to, from, size) : memset(to, byte, size);
    return;
  }
  for (size_t done = 0; done < size; done += kChunk) {
    const size_t count = size - done < kChunk ? size - done : kChunk;
    char bytes[kChunk] = {};
    if (IsSimulated(source)) {
      Fetch(caller, source + done, bytes, count);
    } else {
      byte < 0 ? memcpy(bytes, from + done, count) : memset(bytes, byte, count);
    }
    if (IsSimulated(target)) {
      Deposit(caller, target + done, bytes, count);
    } else {
      memcpy(to + done, bytes, count);
    }
  }
}

}  // namespace

void FlushStore() {
  if (const size_t size = pending.size) {
    pending.size = 0;
    Deposit(pending.caller, pending.address, reinterpret_cast<void*>(pending.address), size);
  }
}

void DropStore() { pending.size = 0; }

#define NPUSIM_ACCESS_HOOKS(prefix, size)                                                 \
  void prefix##read##size(uint64_t address) { BeforeLoad(NPUSIM_CALLER, address, size); } \
  void prefix##write##size(uint64_t address) { BeforeStore(NPUSIM_CALLER, address, size); }

extern "C" {

NPUSIM_ACCESS_HOOKS(__tsan_, 1)
NPUSIM_ACCESS_HOOKS(__tsan_, 2)
NPUSIM_ACCESS_HOOKS(__tsan_, 4)
NPUSIM_ACCESS_HOOKS(__tsan_, 8)
NPUSIM_ACCESS_HOOKS(__tsan_, 16)
NPUSIM_ACCESS_HOOKS(__tsan_unaligned_, 2)
NPUSIM_ACCESS_HOOKS(__tsan_unaligned_, 4)
NPUSIM_ACCESS_HOOKS(__tsan_unaligned_, 8)
NPUSIM_ACCESS_HOOKS(__tsan_unaligned_, 16)

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void* /*address*/) {}
void __tsan_vptr_update(uint64_t address, void* /*value*/) {
  CheckStore(NPUSIM_CALLER, address, sizeof(address));
}

void* __tsan_memcpy(char* to, const char* from, size_t size) {
  Move(NPUSIM_CALLER, to, from, -1, size);
  return to;
}

void* __tsan_memmove(char* to, const char* from, size_t size) {
  Move(NPUSIM_CALLER, to, from, -1, size);
  return to;
}

void* __tsan_memset(char* to, int byte, size_t size) {
  Move(NPUSIM_CALLER, to, nullptr, byte & 0xFF, size);
  return to;
}

}  // extern "C"
}  // namespace npusim
