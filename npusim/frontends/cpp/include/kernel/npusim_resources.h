// The basic calls whose overloads differ in their template arguments, or that
// take a function.
#pragma once

#include "npusim/channel.h"

NPUSIM_UNCHECKED_BEGIN
namespace AscendC {

using MutexID = uint8_t;

template <Hardware hard = Hardware::UB>
class LocalMemAllocator : public LocalMemAllocatorCalls<hard> {
 public:
  template <class T, uint32_t tileSize>
  LocalTensor<T> Alloc() const {
    return Next<T>(NPUSIM_CALLER, TPosition::VECCALC, tileSize);
  }

  template <TPosition pos, class T, uint32_t tileSize>
  LocalTensor<T> Alloc() const {
    return Next<T>(NPUSIM_CALLER, pos, tileSize);
  }

  template <class T>
  LocalTensor<T> Alloc(npusim::Arg tileSize) const {
    return Next<T>(NPUSIM_CALLER, TPosition::VECCALC, tileSize);
  }

  template <TPosition pos, class T>
  LocalTensor<T> Alloc(npusim::Arg tileSize) const {
    return Next<T>(NPUSIM_CALLER, pos, tileSize);
  }

 private:
  template <class T>
  LocalTensor<T> Next(const void* caller, TPosition pos, const npusim::Arg& tileSize) const {
    return npusim::Ask<LocalTensor<T>>("LocalMemAllocator.Alloc", caller, {},
                                       {*this, pos, npusim::Type<T>(), tileSize});
  }
};

inline bfloat16_t Cast(float fVal) { return npusim::Ask<bfloat16_t>("Cast", NPUSIM_CALLER, {}, {fVal}); }

template <class T, class U = float, std::enable_if_t<npusim::kIsElement<T> && sizeof(T) <= 2, int> = 0>
U Cast(T bVal) {
  return npusim::Ask<float>("Cast", NPUSIM_CALLER, {}, {bVal});
}

template <class T, class U, RoundMode roundMode, class Value>
U Cast(Value valueIn) {
  return npusim::Ask<U>("ScalarCast", NPUSIM_CALLER, {},
                        {npusim::Type<T>(), npusim::Type<U>(), roundMode, static_cast<T>(valueIn)});
}

template <EngineType engine, auto funPtr, class... Args>
void Async(Args... args) {
  if constexpr (engine == EngineType::AIV) {
    funPtr(args...);
  } else {
    npusim::Call("Async", NPUSIM_CALLER, {}, {engine, nullptr});
  }
}

}  // namespace AscendC
NPUSIM_UNCHECKED_END
