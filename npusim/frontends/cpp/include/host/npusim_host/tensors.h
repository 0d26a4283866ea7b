// Shapes, tensors and attributes, as shape inference and tiling see them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "npusim/channel.h"
#include "npusim_host/types.h"

namespace ge {

// The shape that the library's host helpers take.
class Shape {
 public:
  Shape() = default;
  explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
  size_t GetDimNum() const { return dims_.size(); }
  int64_t GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
  std::vector<int64_t> GetDims() const { return dims_; }
  graphStatus SetDim(size_t axis, int64_t extent);
  int64_t GetShapeSize() const;
  void ToPython(npusim::Writer& writer) const { writer.Ints(dims_.data(), dims_.size()); }

 private:
  std::vector<int64_t> dims_;
};

}  // namespace ge

namespace gert {

class Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = INT64_MIN;

  Shape() = default;
  Shape(const std::initializer_list<int64_t>& dims);
  bool operator==(const Shape& other) const;
  bool operator!=(const Shape& other) const { return !(*this == other); }
  int64_t GetShapeSize() const;
  bool IsScalar() const { return rank_ == 0; }
  void SetScalar() { SetDimNum(0); }
  size_t GetDimNum() const { return rank_; }
  void SetDimNum(size_t rank) {
    rank_ = rank;
    npusim_unset = false;
  }
  int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? dims_[axis] : kInvalidDimValue; }
  const int64_t& operator[](size_t axis) const { return dims_[axis]; }
  int64_t& operator[](size_t axis) { return dims_[axis]; }
  void SetDim(size_t axis, int64_t extent);
  Shape& AppendDim(int64_t extent);

  bool npusim_unset = false;  // true of an output's shape until shape inference gives it a value

 private:
  size_t rank_ = 0;
  int64_t dims_[kMaxDimNum] = {};
};

class StorageShape {
 public:
  StorageShape() = default;
  StorageShape(const std::initializer_list<int64_t>& origin, const std::initializer_list<int64_t>& storage)
      : origin_(origin), storage_(storage) {}
  const Shape& GetOriginShape() const { return origin_; }
  const Shape& GetShape() const { return origin_; }
  const Shape& GetStorageShape() const { return storage_; }
  Shape& MutableOriginShape() { return origin_; }
  Shape& MutableShape() { return origin_; }
  Shape& MutableStorageShape() { return storage_; }
  bool operator==(const StorageShape& other) const {
    return origin_ == other.origin_ && storage_ == other.storage_;
  }
  bool operator!=(const StorageShape& other) const { return !(*this == other); }

 private:
  Shape origin_;
  Shape storage_;
};

struct StorageFormat {
  ge::Format GetOriginFormat() const { return npusim_format; }
  ge::Format GetStorageFormat() const { return npusim_format; }
  ge::Format npusim_format = ge::FORMAT_ND;
};

struct CompileTimeTensorDesc : StorageFormat {
  ge::DataType GetDataType() const { return npusim_dtype; }
  const StorageFormat& GetFormat() const { return *this; }
  ge::DataType npusim_dtype = ge::DT_UNDEFINED;
};

// Only an input that the operator declares as read by the host has data.
struct Tensor : CompileTimeTensorDesc {
  const StorageShape& GetShape() const { return npusim_shape; }
  const Shape& GetOriginShape() const { return npusim_shape.GetOriginShape(); }
  const Shape& GetStorageShape() const { return npusim_shape.GetStorageShape(); }
  int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
  size_t GetSize() const { return static_cast<size_t>(ge::GetSizeInBytes(GetShapeSize(), GetDataType())); }
  const void* GetAddr() const;
  template <typename T>
  const T* GetData() const {
    return static_cast<const T*>(GetAddr());
  }

  StorageShape npusim_shape;
  const void* npusim_data = nullptr;
  mutable bool npusim_asked = false;
};

template <typename T>
class Range {
 public:
  Range() = default;
  explicit Range(T* both) : min_(both), max_(both) {}
  Range(T* min, T* max) : min_(min), max_(max) {}
  T* GetMin() const { return min_; }
  T* GetMax() const { return max_; }
  void SetMin(T* min) { min_ = min; }
  void SetMax(T* max) { max_ = max; }

 private:
  T* min_ = nullptr;
  T* max_ = nullptr;
};

// A list attribute: its length, and then its elements.
class ContinuousVector {
 public:
  size_t GetSize() const { return size_; }
  size_t GetCapacity() const { return size_; }
  const void* GetData() const { return this + 1; }

 private:
  size_t size_ = 0;
};

template <typename T>
struct TypedContinuousVector : ContinuousVector {
  const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

// As on the device, nothing checks that an attribute is read as the type that it was declared with.
struct RuntimeAttrs {
  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    return static_cast<const T*>(At(index));
  }
  const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
  const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
  const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
  }
  const TypedContinuousVector<float>* GetListFloat(size_t index) const {
    return GetAttrPointer<TypedContinuousVector<float>>(index);
  }
  size_t GetAttrNum() const;

 private:
  const void* At(size_t index) const;
};

}  // namespace gert
