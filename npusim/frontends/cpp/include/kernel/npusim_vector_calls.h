// A __simd_vf__ function may be called without asc_vf_call. Such functions lie in a section of their own, and
// the thread sanitizer's hooks tell when one starts and ends.
#pragma once

#ifdef NPUSIM_WATCHES_CALLS
#define NPUSIM_HOOK __attribute__((weak, used, noinline, disable_sanitizer_instrumentation))
#define NPUSIM_IN_VECTOR_FUNCTION                                               \
  (static_cast<const char*>(NPUSIM_CALLER) > __start_npusim_vector_functions && \
   static_cast<const char*>(NPUSIM_CALLER) <= __stop_npusim_vector_functions)

NPUSIM_UNCHECKED_BEGIN
extern "C" {

extern const char __start_npusim_vector_functions[] __attribute__((weak, visibility("hidden")));
extern const char __stop_npusim_vector_functions[] __attribute__((weak, visibility("hidden")));

NPUSIM_HOOK void __tsan_func_entry(void* caller) {
  if (NPUSIM_IN_VECTOR_FUNCTION) {
    npusim::Call("!enter", caller, {}, {"VEC_SCOPE"});
  }
}

NPUSIM_HOOK void __tsan_func_exit() {
  if (NPUSIM_IN_VECTOR_FUNCTION) {
    npusim::Call("!leave", NPUSIM_CALLER, {}, {});
  }
}
}
NPUSIM_UNCHECKED_END
#endif
