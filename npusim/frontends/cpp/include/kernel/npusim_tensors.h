// Tensors are plain values: indexing one or changing its type does not call the simulator.
#pragma once

#include "npusim/channel.h"

NPUSIM_UNCHECKED_BEGIN
namespace npusim {

template <class T>
constexpr int64_t BytesOf(int64_t count) {
  return kBits<T> < 8 ? count / 2 : count * sizeof(T);
}

template <class T>
constexpr int64_t CountOf(int64_t bytes) {
  return kBits<T> < 8 ? bytes * 2 : bytes / sizeof(T);
}

// A struct of the user's own is moved as plain bits.
template <class T>
inline constexpr const char* kTensorDtype = kIsElement<T>    ? kDtype<T>
                                            : sizeof(T) == 8 ? "uint64"
                                            : sizeof(T) == 4 ? "uint32"
                                            : sizeof(T) == 2 ? "uint16"
                                                             : "uint8";

struct UbPlace {
  uint64_t buffer = 0;  // its number in the core's table, from 1
  int64_t address = 0;
  int64_t bytes = 0;
};

struct GmPlace {
  uint64_t address = 0;
  uint64_t end = 0;  // of the count given to SetGlobalBuffer, or 0
};

}  // namespace npusim

namespace AscendC {

template <class T>
class LocalTensor {
 public:
  using PrimType = T;

  LocalTensor() = default;
  explicit LocalTensor(const npusim::UbPlace& where) : place(where) {}
  LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize) {
    *this =
        npusim::Ask<LocalTensor>("LocalTensor", NPUSIM_CALLER, {}, {npusim::Type<T>(), pos, addr, tileSize});
  }

  // `dst = a + b` and its kin are one call, over all of dst.
  struct Expression {
    const char* call;
    const LocalTensor &first, &second;
  };
  Expression operator+(const LocalTensor& other) const { return {"Add", *this, other}; }
  Expression operator-(const LocalTensor& other) const { return {"Sub", *this, other}; }
  Expression operator*(const LocalTensor& other) const { return {"Mul", *this, other}; }
  Expression operator/(const LocalTensor& other) const { return {"Div", *this, other}; }
  Expression operator&(const LocalTensor& other) const { return {"And", *this, other}; }
  Expression operator|(const LocalTensor& other) const { return {"Or", *this, other}; }
  template <class E, std::enable_if_t<std::is_same_v<E, Expression>, int> = 0>
  void operator=(const E& value) {
    npusim::Call(value.call, NPUSIM_CALLER, {}, {*this, value.first, value.second, GetSize()});
  }

  // Addresses have 32 bits, so a huge offset is a negative one.
  LocalTensor operator[](uint32_t offset) const {
    const int64_t skipped = npusim::BytesOf<T>(static_cast<int32_t>(offset));
    return LocalTensor({place.buffer, place.address + skipped, static_cast<uint32_t>(place.bytes - skipped)});
  }

  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(place);
  }

  T GetValue(uint32_t index) const {
    return npusim::Ask<T>("LocalTensor.GetValue", NPUSIM_CALLER, {}, {*this, static_cast<int32_t>(index)});
  }

  template <class U>
  void SetValue(uint32_t index, U value) const {
    npusim::Call("LocalTensor.SetValue", NPUSIM_CALLER, {},
                 {*this, static_cast<int32_t>(index), static_cast<T>(value)});
  }

  T& operator()(uint32_t index) const { return *reinterpret_cast<T*>(GetPhyAddr(index)); }

  uint64_t GetPhyAddr(uint32_t offset = 0) const {
    const uint64_t tag = place.buffer << 32;
    return npusim::kUbStart + (tag < npusim::kUbEnd - npusim::kUbStart ? tag : 0) +
           (*this)[offset].place.address;
  }

  uint32_t GetSize() const { return npusim::CountOf<T>(place.bytes); }
  uint32_t GetLength() const { return place.bytes; }
  void SetSize(uint32_t size) { place.bytes = npusim::BytesOf<T>(size); }
  void SetBufferLen(uint32_t dataLen) { place.bytes = dataLen; }

  template <class U>
  void SetAddrWithOffset(const LocalTensor<U>& src, uint32_t offset) {
    place = src[offset].place;
    place.bytes = src.place.bytes;
  }

  int32_t GetPosition() const {
    return npusim::Ask<int32_t>("LocalTensor.GetPosition", NPUSIM_CALLER, {}, {*this});
  }

  NPUSIM_METHODS_OF_LocalTensor

      void
      ToPython(npusim::Writer& /*unused*/) const {
    npusim::Writer::Token('L', npusim::kTensorDtype<T>);
    npusim::Writer::Slot(const_cast<npusim::UbPlace*>(&place), sizeof(place));
  }

  npusim::UbPlace place;
};

template <class T>
class GlobalTensor {
 public:
  using PrimType = T;

  GlobalTensor() = default;
  GlobalTensor(const npusim::GmPlace& where, int64_t bytes) : place(where), given(bytes) {}

  void SetGlobalBuffer(T* buffer) { place = {reinterpret_cast<uint64_t>(buffer), 0}; }

  void SetGlobalBuffer(T* buffer, uint64_t bufferSize) {
    SetGlobalBuffer(buffer);
    given = npusim::BytesOf<T>(bufferSize);
    place.end = place.address + given;
  }

  GlobalTensor operator[](uint64_t offset) const {
    return GlobalTensor({place.address + npusim::BytesOf<T>(offset), place.end}, given);
  }

  template <class U>
  GlobalTensor<U> ReinterpretCast() const {
    return GlobalTensor<U>(place, given);
  }

  T GetValue(uint64_t offset) const {
    return npusim::Ask<T>("GlobalTensor.GetValue", NPUSIM_CALLER, {}, {*this, static_cast<int64_t>(offset)});
  }

  void SetValue(uint64_t offset, T value) const {
    npusim::Call("GlobalTensor.SetValue", NPUSIM_CALLER, {}, {*this, static_cast<int64_t>(offset), value});
  }

  T& operator()(uint64_t offset) const { return *GetPhyAddr(offset); }
  T* GetPhyAddr(uint64_t offset = 0) const { return reinterpret_cast<T*>((*this)[offset].place.address); }
  uint64_t GetSize() const {
    return given >= 0 ? npusim::CountOf<T>(given)
                      : npusim::Ask<uint64_t>("GlobalTensor.GetSize", NPUSIM_CALLER, {}, {*this});
  }

  NPUSIM_METHODS_OF_GlobalTensor

      void
      ToPython(npusim::Writer& /*unused*/) const {
    npusim::Writer::Token('G', npusim::kTensorDtype<T>);
    npusim::Writer::Slot(const_cast<npusim::GmPlace*>(&place), sizeof(place));
  }

  npusim::GmPlace place;
  int64_t given = -1;  // the bytes of the count that GetSize repeats
};

template <class T>
using PrimT = T;

}  // namespace AscendC
NPUSIM_UNCHECKED_END
