// The operator repositories' helpers for shape inference, and for inputs that the host reads.
#pragma once

#include <cstdint>
#include <vector>

#include "npusim_host/contexts.h"
#include "npusim_host/log.h"

namespace Ops::Base {

void SetUnknownRank(gert::Shape& shape);
bool IsUnknownRank(const gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);

bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);
ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);

}  // namespace Ops::Base

namespace npusim::host {
// The contents of a tensor of 32-bit or 64-bit integers. False if it is none, or has no data.
bool ReadIntegers(const gert::Tensor* tensor, gert::Shape& values);
ge::graphStatus Reduce(const gert::Shape& shape, const gert::Shape& axes, bool keep, gert::Shape& result);

template <typename T>
gert::Shape AsShape(const T* values, int64_t count) {
  gert::Shape shape;
  for (int64_t i = 0; i < count; ++i) {
    shape.AppendDim(static_cast<int64_t>(values[i]));
  }
  return shape;
}
}  // namespace npusim::host

namespace Ops::Base {

template <typename Rank, typename Axis>
bool CheckAxisBounds(Rank rank, Axis axis) {
  const auto count = static_cast<int64_t>(rank);
  const auto index = static_cast<int64_t>(axis);
  return index == 0 || (-count <= index && index < count);
}

template <typename T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                       gert::Shape* result) {
  return npusim::host::Reduce(*shape, npusim::host::AsShape(axes, count), true, *result);
}

template <typename T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                          gert::Shape* result) {
  return npusim::host::Reduce(*shape, npusim::host::AsShape(axes, count), false, *result);
}

template <typename T>
ge::graphStatus ReduceDims(const gert::Shape* shape, const gert::Tensor* axes, int32_t count, bool keep,
                           gert::Shape* result) {
  return npusim::host::Reduce(*shape, npusim::host::AsShape(axes->GetData<T>(), count), keep, *result);
}

template <typename T>
bool GetValueToShape(const gert::Tensor* tensor, gert::Shape& shape) {
  if (tensor->GetData<T>() == nullptr) {
    return false;
  }
  shape = npusim::host::AsShape(tensor->GetData<T>(), tensor->GetShapeSize());
  return true;
}

inline bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t input,
                               gert::Shape& shape) {
  return npusim::host::ReadIntegers(context->GetInputTensor(static_cast<size_t>(input)), shape);
}

template <typename T>
bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t input, T& value) {
  gert::Shape values;
  if (!GetConstIntToShape(context, input, values) || values.IsScalar()) {
    return false;
  }
  value = static_cast<T>(values[0]);
  return true;
}

}  // namespace Ops::Base
