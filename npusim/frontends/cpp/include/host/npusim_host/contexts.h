// The contexts of shape inference and tiling. All are views of the one call that the runtime is serving.
#pragma once

#include <cstddef>
#include <cstdint>

#include "npusim_host/layout.h"
#include "npusim_host/platform.h"
#include "npusim_host/tensors.h"

namespace npusim::host {

// "Input 2" is the third tensor that was passed: a list counts as its length, and an absent input as none.
// The functions that take a `declared` index count the inputs of the definition instead.
gert::Tensor* Input(size_t index);
gert::Tensor* Input(size_t declared, size_t member);
gert::Tensor* Output(size_t index);

inline gert::StorageShape* ShapeOf(gert::Tensor* tensor) {
  return tensor != nullptr ? &tensor->npusim_shape : nullptr;
}
inline gert::Shape* OriginOf(gert::Tensor* tensor) {
  return tensor != nullptr ? &tensor->npusim_shape.MutableOriginShape() : nullptr;
}
inline ge::DataType TypeOf(const gert::Tensor* tensor) {
  return tensor != nullptr ? tensor->GetDataType() : ge::DT_UNDEFINED;
}

}  // namespace npusim::host

namespace gert {

struct AnchorInstanceInfo {
  size_t GetInstanceNum() const { return count; }
  size_t GetInstanceStart() const { return start; }
  size_t start, count;
};

struct ComputeNodeInfo {
  const char* GetNodeType() const;
  const char* GetNodeName() const { return GetNodeType(); }
  size_t GetInputsNum() const;
  size_t GetOutputsNum() const;
  size_t GetIrInputsNum() const;
  size_t GetIrOutputsNum() const;
  const AnchorInstanceInfo* GetInputInstanceInfo(size_t declared) const;
  const AnchorInstanceInfo* GetOutputInstanceInfo(size_t declared) const;
  const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const { return npusim::host::Input(index); }
  const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const { return npusim::host::Output(index); }
  const RuntimeAttrs* GetAttrs() const;
};

class ExtendedKernelContext {
 public:
  const ComputeNodeInfo* GetComputeNodeInfo() const { return &node_; }
  const char* GetNodeType() const { return node_.GetNodeType(); }
  const char* GetNodeName() const { return node_.GetNodeName(); }
  const RuntimeAttrs* GetAttrs() const { return node_.GetAttrs(); }
  size_t GetComputeNodeInputNum() const { return node_.GetInputsNum(); }
  size_t GetComputeNodeOutputNum() const { return node_.GetOutputsNum(); }
  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t i) const { return node_.GetInputInstanceInfo(i); }
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t i) const { return node_.GetOutputInstanceInfo(i); }

  const CompileTimeTensorDesc* GetInputDesc(size_t i) const { return GetInputTensor(i); }
  const CompileTimeTensorDesc* GetRequiredInputDesc(size_t i) const { return GetRequiredInputTensor(i); }
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t i) const { return GetOptionalInputTensor(i); }
  const CompileTimeTensorDesc* GetDynamicInputDesc(size_t i, size_t k) const {
    return GetDynamicInputTensor(i, k);
  }
  const CompileTimeTensorDesc* GetOutputDesc(size_t i) const { return npusim::host::Output(i); }

  const Tensor* GetInputTensor(size_t i) const { return npusim::host::Input(i); }
  const Tensor* GetRequiredInputTensor(size_t i) const { return npusim::host::Input(i, 0); }
  const Tensor* GetOptionalInputTensor(size_t i) const { return npusim::host::Input(i, 0); }
  const Tensor* GetDynamicInputTensor(size_t i, size_t k) const { return npusim::host::Input(i, k); }

 private:
  ComputeNodeInfo node_;
};

struct InferShapeContext : ExtendedKernelContext {
  const Shape* GetInputShape(size_t i) const { return npusim::host::OriginOf(npusim::host::Input(i)); }
  const Shape* GetRequiredInputShape(size_t i) const { return GetDynamicInputShape(i, 0); }
  const Shape* GetOptionalInputShape(size_t i) const { return GetDynamicInputShape(i, 0); }
  const Shape* GetDynamicInputShape(size_t i, size_t k) const {
    return npusim::host::OriginOf(npusim::host::Input(i, k));
  }
  Shape* GetOutputShape(size_t i) { return npusim::host::OriginOf(npusim::host::Output(i)); }
};

struct InferDataTypeContext : ExtendedKernelContext {
  ge::DataType GetInputDataType(size_t i) const { return npusim::host::TypeOf(GetInputTensor(i)); }
  ge::DataType GetRequiredInputDataType(size_t i) const { return GetDynamicInputDataType(i, 0); }
  ge::DataType GetOptionalInputDataType(size_t i) const { return GetDynamicInputDataType(i, 0); }
  ge::DataType GetDynamicInputDataType(size_t i, size_t k) const {
    return npusim::host::TypeOf(GetDynamicInputTensor(i, k));
  }
  ge::DataType GetOutputDataType(size_t i) const { return npusim::host::TypeOf(npusim::host::Output(i)); }
  ge::graphStatus SetOutputDataType(size_t i, ge::DataType type);
};

// Ranges serve graphs with unknown shapes. Such code compiles, and never runs.
struct InferShapeRangeContext : ExtendedKernelContext {
  const Range<Shape>* GetInputShapeRange(size_t /*i*/) const { return nullptr; }
  const Range<Shape>* GetRequiredInputShapeRange(size_t /*i*/) const { return nullptr; }
  const Range<Shape>* GetOptionalInputShapeRange(size_t /*i*/) const { return nullptr; }
  const Range<Shape>* GetDynamicInputShapeRange(size_t /*i*/, size_t /*k*/) const { return nullptr; }
  const Range<Tensor>* GetInputTensorRange(size_t /*i*/) const { return nullptr; }
  Range<Shape>* GetOutputShapeRange(size_t /*i*/) { return nullptr; }
};

class TilingData {
 public:
  size_t GetCapacity() const { return sizeof(bytes_); }
  size_t GetDataSize() const { return size_; }
  void SetDataSize(size_t size) { size_ = size; }
  void* GetData() { return bytes_; }
  const void* GetData() const { return bytes_; }

  template <typename T>
  ge::graphStatus Append(const T& value) {
    npusim::host::NoteType<T>(bytes_ + size_);
    return Append(&value, 1);
  }
  template <typename T>
  ge::graphStatus Append(const T* values, size_t count) {
    return AppendBytes(values, sizeof(T) * count);
  }

 private:
  ge::graphStatus AppendBytes(const void* source, size_t size);

  size_t size_ = 0;
  alignas(64) char bytes_[128 * 1024] = {};
};

struct TilingParseContext : ExtendedKernelContext {
  fe::PlatFormInfos* GetPlatformInfo() const;
  const char* GetCompiledJson() const { return "{}"; }
  template <typename T>
  T* GetCompiledInfo() {
    return static_cast<T*>(npusim_info);
  }
  void* npusim_info = nullptr;
};

struct TilingContext : ExtendedKernelContext {
  const StorageShape* GetInputShape(size_t i) const { return npusim::host::ShapeOf(npusim::host::Input(i)); }
  const StorageShape* GetRequiredInputShape(size_t i) const { return GetDynamicInputShape(i, 0); }
  const StorageShape* GetOptionalInputShape(size_t i) const { return GetDynamicInputShape(i, 0); }
  const StorageShape* GetDynamicInputShape(size_t i, size_t k) const {
    return npusim::host::ShapeOf(npusim::host::Input(i, k));
  }
  const StorageShape* GetOutputShape(size_t i) const {
    return npusim::host::ShapeOf(npusim::host::Output(i));
  }
  fe::PlatFormInfos* GetPlatformInfo() const;
  const void* GetCompileInfo() const { return npusim_info; }
  template <typename T>
  const T* GetCompileInfo() const {
    return static_cast<const T*>(npusim_info);
  }

  ge::graphStatus SetTilingKey(uint64_t key);
  uint64_t GetTilingKey() const { return npusim_key; }
  ge::graphStatus SetBlockDim(uint32_t cores);
  uint32_t GetBlockDim() const { return npusim_cores; }
  ge::graphStatus SetSimdNumBlocks(uint32_t cores) { return SetBlockDim(cores); }
  uint32_t GetSimdNumBlocks() const { return npusim_cores; }
  size_t* GetWorkspaceSizes(size_t count);
  size_t GetWorkspaceNum() const { return npusim_workspaces; }
  TilingData* GetRawTilingData();

  // As on the device, no constructor runs: a member's initialiser has no effect here.
  template <typename T>
  T* GetTilingData() {
    TilingData* data = GetRawTilingData();
    if (sizeof(T) > data->GetCapacity()) {
      return nullptr;
    }
    data->SetDataSize(sizeof(T));
    npusim::host::NoteType<T>(data->GetData());
    return static_cast<T*>(data->GetData());
  }

  // Settings for the device's scheduler, which change nothing that we simulate.
  ge::graphStatus SetScheduleMode(uint32_t /*mode*/) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetLocalMemorySize(uint32_t /*size*/) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetDynUBufSize(uint32_t /*size*/) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetNeedAtomic(bool /*atomic*/) { return ge::GRAPH_SUCCESS; }
  int32_t GetDeterministic() const { return 0; }

  const void* npusim_info = nullptr;
  uint64_t npusim_key = 0, npusim_key_site = 0, npusim_cores_site = 0;
  uint32_t npusim_cores = 0;
  size_t npusim_workspaces = 0;
  size_t npusim_workspace_sizes[16] = {};
};

}  // namespace gert
