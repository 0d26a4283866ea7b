// The calls that are macros, or that need something kept on the C++ side.
#pragma once

#include "npusim/channel.h"
#include "npusim_keywords.h"

NPUSIM_UNCHECKED_BEGIN
namespace AscendC {

class TPipe : public TPipeCalls {
 public:
  // The vendor's destructor calls Destroy, which matters only when another
  // TPipe follows.
  TPipe() {
    if (!npusim::IsKernel()) {  // a global, in the host's copy of a whole program
      return;
    }
    if (ended != 0) {
      TPipeCalls previous;
      previous.handle = ended;
      ended = 0;
      previous.Destroy();
    }
    Create(NPUSIM_CALLER);
    latest = this;
  }
  TPipe(const TPipe&) = default;
  TPipe& operator=(const TPipe&) = default;
  ~TPipe() { ended = latest == this ? handle : ended; }

  using TPipeCalls::InitBuffer;

  template <class Queue, class... Address, class... Length>
  bool InitBuffer(const Queue& que, const std::tuple<Address, Length>&... places) const {
    return npusim::Ask<bool>("TPipe.InitBuffer", NPUSIM_CALLER, {},
                             {*this, que, {std::get<0>(places), std::get<1>(places)}...});
  }

  static inline TPipe* latest = nullptr;
  static inline uint64_t ended = 0;
};

struct AscendCUtils {
  // 1 is the mode with infinities and NaNs, and 0 saturates.
  static void SetOverflow(uint64_t mode) {
    npusim::Call("SetCtrlSpr", NPUSIM_CALLER, {}, {48, 48, mode == 1 ? 1 : 0});
  }
  template <class T, class... Mask>
  static void SetMask(Mask... mask) {
    SetVectorMask<T>(mask...);
  }
};

template <class T, TPosition pos>
bool PopStackBuffer(LocalTensor<T>& tensor) {
  tensor = npusim::Ask<LocalTensor<T>>("PopStackBuffer", NPUSIM_CALLER, {}, {npusim::Type<T>(), pos});
  return true;
}

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
  if (AscendC::TPipe::latest == nullptr) {
    npusim::Call("GetTPipePtr", NPUSIM_CALLER, {}, {});
  }
  return AscendC::TPipe::latest;
}

namespace npusim {

template <class T>
auto Promoted(T value) {
  if constexpr (kIsElement<T> && !std::is_integral_v<T> && !std::is_class_v<T>) {
    return static_cast<double>(value);
  } else {
    return value;
  }
}

}  // namespace npusim

template <class... Values>
int npusim_printf(const char* format, Values... values) {
  if (!npusim::IsKernel()) {
    return printf(format, npusim::Promoted(values)...);
  }
  npusim::Call("printf", NPUSIM_CALLER, {}, {format, values...});
  return 0;
}

namespace AscendC {
using ::GetTPipePtr;
using ::npusim_printf;
using ::printf;
}  // namespace AscendC

namespace std {
using ::npusim_printf;
}  // namespace std

// The compiler's own forms of a few calls.
inline void pipe_barrier(pipe_t pipe) { npusim::Call("PipeBarrier", NPUSIM_CALLER, {}, {pipe}); }
inline void set_flag(pipe_t from, pipe_t to, int id) {
  npusim::Call("!flag", NPUSIM_CALLER, {}, {true, from, to, id});
}
inline void wait_flag(pipe_t from, pipe_t to, int id) {
  npusim::Call("!flag", NPUSIM_CALLER, {}, {false, from, to, id});
}
inline void set_mask_norm() { npusim::Call("SetMaskNorm", NPUSIM_CALLER, {}, {}); }
inline void set_mask_count() { npusim::Call("SetMaskCount", NPUSIM_CALLER, {}, {}); }
inline void set_atomic_none() { npusim::Call("SetAtomicNone", NPUSIM_CALLER, {}, {}); }
inline void set_vector_mask(uint64_t high, uint64_t low) {
  npusim::Call("SetVectorMask", NPUSIM_CALLER, {}, {high, low});
}
inline int64_t get_block_idx() { return npusim::Ask<int64_t>("GetBlockIdx", NPUSIM_CALLER, {}, {}); }
inline int64_t get_block_num() { return npusim::Ask<int64_t>("GetBlockNum", NPUSIM_CALLER, {}, {}); }

namespace npusim {

// Holds one of Python's context managers open.
class Scope {
 public:
  explicit Scope(const char* name) { Call("!enter", NPUSIM_CALLER, {}, {name}); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { Call("!leave", NPUSIM_CALLER, {}, {}); }
};

template <class T>
T ReadTilingData(const void* address) {
  T data;
  __builtin_memcpy(static_cast<void*>(&data), address, sizeof(T));
  return data;
}

}  // namespace npusim

template <auto function, class... Arguments>
void asc_vf_call(Arguments&&... arguments) {
  const npusim::Scope scope("VEC_SCOPE");
  function(arguments...);
}

namespace AscendC {

using ::asc_vf_call;

template <auto function, class... Arguments>
void VF_CALL(Arguments&&... arguments) {
  asc_vf_call<function>(arguments...);
}

}  // namespace AscendC
NPUSIM_UNCHECKED_END

#define __VEC_SCOPE__ if (const npusim::Scope npusim_scope("VEC_SCOPE"); true)

#define printf(...) npusim_printf(__VA_ARGS__)
#define PRINTF npusim_printf

#define ascendc_assert(condition, ...) \
  ((condition) ? void() : npusim::Call("ascendc_assert", nullptr, {}, {false, ##__VA_ARGS__}))
#undef assert
#define assert ascendc_assert
#define ASSERT(condition) ((condition) ? void() : npusim::Call("ASSERT", nullptr, {}, {false}))
#define ASCENDC_ASSERT(condition, ...) ASSERT(condition)
#define ASCENDC_DEBUG_ASSERT(condition, ...) ASSERT(condition)
#define KERNEL_LOG(...)
#define EXTERN_IMPL_BUFPOOL(...) static_assert(false, "npusim lacks pools of the user's own: the gap is ours")

#define KERNEL_TASK_TYPE_DEFAULT(type) npusim::Call("KERNEL_TASK_TYPE_DEFAULT", nullptr, {}, {type})
#define KERNEL_TASK_TYPE(key, type) (TILING_KEY_IS(key) ? KERNEL_TASK_TYPE_DEFAULT(type) : void())
#define TILING_KEY_IS(key) npusim::Ask<bool>("TILING_KEY_IS", nullptr, {}, {key})

#define REGISTER_TILING_DEFAULT(Struct) using NpusimTilingData = Struct
#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct)
#define REGISTER_NONE_TILING
#define ENABLE_PRINTF()
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, address) \
  Struct name = npusim::ReadTilingData<Struct>(address)
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, address) \
  Struct* name = reinterpret_cast<Struct*>(address)
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(NpusimTilingData, name, address)
#define GET_TILING_DATA_MEMBER(Struct, member, name, address) \
  auto name = npusim::ReadTilingData<Struct>(address).member
