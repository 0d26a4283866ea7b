// The hooks that clang's sanitizers call: wraps, narrowings, bad indices, and the count of basic blocks.
// They only pass the facts on. faults.py judges them.
#include <stdlib.h>
#include <unistd.h>

#include "runtime.h"

namespace npusim {
namespace {

// clang's records of a type and of a check.
struct Type {
  uint16_t kind;
  uint16_t info;  // of an integer: twice the logarithm of its bits, plus 1 if signed
  char name[1];
};

struct Check {
  const char* file;
  uint32_t line;
  uint32_t column;
  const Type* first;
  const Type* second;
};

bool FitsASlot(const Type& type) { return type.kind == 0 && type.info / 2 <= 6; }

void Wrapped(const void* caller, const Check& check, const char* operation, uint64_t left, uint64_t right) {
  if (FitsASlot(*check.first)) {
    Call("!wrap", caller, {},
         {operation, check.first->info, static_cast<int64_t>(left), static_cast<int64_t>(right)});
  }
}

uint64_t Digest(uint64_t digest, Range range) {
  for (uint64_t address = range.start; address < range.end; ++address) {
    digest = (digest ^ *reinterpret_cast<const uint8_t*>(address)) * 0x100000001b3;  // FNV-1a
  }
  return digest;
}

// A digest of all that a kernel holds. Host code has a heap too, and gets 0.
uint64_t StateOf(const Context& context, const void* frame) {
  const Range stack = {reinterpret_cast<uint64_t>(frame), context.stack.end};
  return context.is_kernel ? Digest(Digest(1, stack), context.globals) : 0;
}

}  // namespace

extern "C" {

void __ubsan_handle_add_overflow(const Check* check, uint64_t left, uint64_t right) {
  Wrapped(NPUSIM_CALLER, *check, "+", left, right);
}

void __ubsan_handle_sub_overflow(const Check* check, uint64_t left, uint64_t right) {
  Wrapped(NPUSIM_CALLER, *check, "-", left, right);
}

void __ubsan_handle_mul_overflow(const Check* check, uint64_t left, uint64_t right) {
  Wrapped(NPUSIM_CALLER, *check, "*", left, right);
}

void __ubsan_handle_negate_overflow(const Check* check, uint64_t value) {
  Wrapped(NPUSIM_CALLER, *check, "-", 0, value);
}

void __ubsan_handle_divrem_overflow(const Check* check, uint64_t left, uint64_t right) {
  Wrapped(NPUSIM_CALLER, *check, "/", left, right);
}

void __ubsan_handle_implicit_conversion(const Check* check, uint64_t from, uint64_t /*to*/) {
  if (FitsASlot(*check->first) && (from < kUbStart || from >= kUbEnd)) {
    Call("!narrowing", NPUSIM_CALLER, {},
         {check->first->info, check->second->info, static_cast<int64_t>(from)});
  }
}

void __ubsan_handle_out_of_bounds(const Check* check, uint64_t index) {
  const char* const array = check->first->name;
  Call("!index", NPUSIM_CALLER, {}, {array, check->second->info, static_cast<int64_t>(index)});
}

void __sanitizer_cov_trace_pc() {
  Context* const context = current;
  if (context == nullptr) {
    return;
  }
  context->block = reinterpret_cast<uint64_t>(NPUSIM_CALLER);
  if (--context->until_tick < 0) {
    context->until_tick = kTick;
    Call("!tick", NPUSIM_CALLER, {}, {StateOf(*context, __builtin_frame_address(0))});
  }
}

// A kernel is linked so that it calls these in place of the C library's. So is a whole program, whose host
// code does reach the real ones.
#define NPUSIM_EXIT_HOOK(name)                      \
  void __wrap_##name(int status) {                  \
    if (!current->is_kernel) {                      \
      name(status);                                 \
    }                                               \
    Call("!exit", NPUSIM_CALLER, {}, {#name "()"}); \
  }

NPUSIM_EXIT_HOOK(exit)
NPUSIM_EXIT_HOOK(_exit)
NPUSIM_EXIT_HOOK(_Exit)
NPUSIM_EXIT_HOOK(quick_exit)
void __wrap_abort() { Call("!exit", NPUSIM_CALLER, {}, {"abort()"}); }
void __wrap___assert_fail(const char* condition) { Call("!assert", NPUSIM_CALLER, {}, {condition}); }

int __cxa_atexit(void (*destructor)(void*), void* object, void* library);
int __wrap___cxa_atexit(void (*destructor)(void*), void* object, void* library) {
  return IsKernel() ? 0 : __cxa_atexit(destructor, object, library);
}

}  // extern "C"
}  // namespace npusim
