// Tensor lists. They are read from the descriptor that the device has too, since a program may build its own:
// the offset of the pointers in bytes, then for each tensor its rank and extents, then the pointers.
#pragma once

#include "npusim/channel.h"

NPUSIM_UNCHECKED_BEGIN
namespace AscendC {

template <class T>
class TensorDesc {
 public:
  void SetShapeAddr(uint64_t* shapePtr) { copy_ = shapePtr; }
  uint64_t GetDim() const { return static_cast<uint32_t>(entry_[0]); }
  uint64_t GetIndex() const { return index_; }
  T* GetDataPtr() const { return data_; }

  uint64_t GetShape(uint32_t offset) const {
    if (offset >= GetDim()) {
      npusim::Call("!outside", NPUSIM_CALLER, {}, {"axis", offset, GetDim()});
    }
    return entry_[1 + offset];
  }

  GlobalTensor<T> GetDataObj() const {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < GetDim(); ++axis) {
      count *= GetShape(axis);
    }
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data_, count);
    return tensor;
  }

 private:
  friend class ListTensorDesc;

  const uint64_t* entry_ = nullptr;
  uint64_t* copy_ = nullptr;
  uint64_t index_ = 0;
  T* data_ = nullptr;
};

class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  ListTensorDesc(const void* data, uint32_t length = ~0U, uint32_t shapeSize = ~0U) {
    Init(data, length, shapeSize);
  }

  void Init(const void* data, uint32_t /*length*/ = ~0U, uint32_t /*shapeSize*/ = ~0U) {
    words_ = static_cast<const uint64_t*>(data);
    pointers_ = words_ + (words_[0] / sizeof(uint64_t));
    size_ = 0;
    for (const uint64_t* entry = words_ + 1; entry < pointers_; entry = After(entry)) {
      ++size_;
    }
  }

  uint32_t GetSize() const { return size_; }

  template <class T>
  T* GetDataPtr(uint32_t index) const {
    if (index >= size_) {
      npusim::Call("!outside", NPUSIM_CALLER, {}, {"tensor", index, size_});
    }
    return reinterpret_cast<T*>(pointers_[index]);
  }

  template <class T>
  void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
    desc.data_ = GetDataPtr<T>(index);
    desc.index_ = index;
    desc.entry_ = words_ + 1;
    for (uint32_t skipped = 0; skipped < index; ++skipped) {
      desc.entry_ = After(desc.entry_);
    }
    for (uint32_t axis = 0; desc.copy_ != nullptr && axis < desc.GetDim(); ++axis) {
      desc.copy_[axis] = desc.GetShape(axis);
    }
  }

 private:
  // A scalar has one word in place of its extents.
  static const uint64_t* After(const uint64_t* entry) {
    const auto rank = static_cast<uint32_t>(entry[0]);
    return entry + 1 + (rank == 0 ? 1 : rank);
  }

  const uint64_t* words_ = nullptr;
  const uint64_t* pointers_ = nullptr;
  uint32_t size_ = 0;
};

}  // namespace AscendC
NPUSIM_UNCHECKED_END
