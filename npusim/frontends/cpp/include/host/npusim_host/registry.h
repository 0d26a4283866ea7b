// An operator's definition (OP_ADD) and its host functions (IMPL_OP).
//
// A definition only records what it is told, as JSON. Python makes sense of it.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "npusim_host/contexts.h"

namespace npusim::host {

struct Functions {
  ge::graphStatus (*infer_shape)(gert::InferShapeContext*) = nullptr;
  ge::graphStatus (*infer_dtype)(gert::InferDataTypeContext*) = nullptr;
  ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
  ge::graphStatus (*parse)(gert::TilingParseContext*) = nullptr;
  void* (*new_info)() = nullptr;
  void (*delete_info)(void*) = nullptr;
  uint64_t read_inputs = 0;  // a bit for each declared input whose contents the host reads
};

Functions& FunctionsOf(const char* op);

// A JSON object under construction.
class Record {
 public:
  Record(const char* name = "");
  Record(const Record& other);
  Record& operator=(const Record& other);
  ~Record();
  std::string Json() const;

 protected:
  void Set(const char* key, const std::string& json);
  // The member of the list `key` that has this name. It is added if it is new.
  Record& Member(const char* key, const char* name);

  std::string name_;

 private:
  std::map<std::string, std::string> values_;
  std::map<std::string, std::deque<Record>> lists_;
};

void Define(const Record& definition);

}  // namespace npusim::host

namespace gert {

enum class TilingPlacement { TILING_ON_HOST, TILING_ON_AICPU };

class OpImplRegisterV2 {
 public:
  using InferShapeKernelFunc = ge::graphStatus (*)(InferShapeContext*);
  using InferShapeRangeKernelFunc = ge::graphStatus (*)(InferShapeRangeContext*);
  using InferDataTypeKernelFunc = ge::graphStatus (*)(InferDataTypeContext*);
  using TilingKernelFunc = ge::graphStatus (*)(TilingContext*);
  using TilingParseFunc = ge::graphStatus (*)(TilingParseContext*);
  using Self = OpImplRegisterV2;

  explicit OpImplRegisterV2(const char* op) : functions_(&npusim::host::FunctionsOf(op)) {}
  Self& InferShape(InferShapeKernelFunc function);
  Self& InferShapeRange(InferShapeRangeKernelFunc /*function*/) { return *this; }
  Self& InferDataType(InferDataTypeKernelFunc function);
  Self& InferOutDataTypeSameWithFirstInput() { return *this; }
  Self& Tiling(TilingKernelFunc function, size_t capacity = 0);
  Self& InputsDataDependency(std::initializer_list<int32_t> inputs);
  Self& TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                   std::initializer_list<TilingPlacement> /*places*/ = {}) {
    return InputsDataDependency(inputs);
  }
  Self& OutputShapeDependOnCompute(std::initializer_list<int32_t> /*outputs*/) { return *this; }

  template <typename Info>
  Self& TilingParse(TilingParseFunc function) {
    functions_->parse = function;
    functions_->new_info = []() -> void* { return new Info(); };
    functions_->delete_info = [](void* info) { delete static_cast<Info*>(info); };
    return *this;
  }

 private:
  npusim::host::Functions* functions_;
};

using OpImplKernelRegistry = OpImplRegisterV2;

}  // namespace gert

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
  template <typename T>
  ScalarVar(ScalarType /*type*/, T number) : value(static_cast<double>(number)) {}
  double value;
};

// The classes below add no members to Record, which is why a Record in a list can serve as any of them.

struct OpParamDef : npusim::host::Record {
  OpParamDef& ParamType(Option option);
  OpParamDef& DataType(const std::vector<ge::DataType>& types);
  OpParamDef& DataTypeList(const std::vector<ge::DataType>& types);
  OpParamDef& Format(const std::vector<ge::Format>& formats);
  OpParamDef& FormatList(const std::vector<ge::Format>& formats);
  OpParamDef& Follow(const char* input, FollowType what = FollowType::ALL);
  OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
  OpParamDef& Scalar();
  OpParamDef& ScalarList();
  OpParamDef& InitValue(uint64_t value);
  OpParamDef& InitValue(const ScalarVar& value) { return InitValue(std::vector<ScalarVar>{value}); }
  OpParamDef& InitValue(const std::vector<ScalarVar>& values);
  OpParamDef& OutputShapeDependOnCompute();

  OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>& /*formats*/) { return *this; }
  OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>& /*types*/) { return *this; }
  OpParamDef& FormatForBinQuery(const std::vector<ge::Format>& /*formats*/) { return *this; }
  OpParamDef& To(ge::DataType /*type*/) { return *this; }
  OpParamDef& To(const char* /*input*/) { return *this; }
  OpParamDef& AutoContiguous() { return *this; }
  OpParamDef& IgnoreContiguous() { return *this; }
  OpParamDef& Version(uint32_t /*version*/) { return *this; }
  OpParamDef& Comment(const char* /*text*/) { return *this; }
};

struct OpAttrDef : npusim::host::Record {
  OpAttrDef& AttrType(Option option);
  OpAttrDef& Bool() { return Declare("bool"); }
  OpAttrDef& Bool(bool value);
  OpAttrDef& Float() { return Declare("float"); }
  OpAttrDef& Float(float value);
  OpAttrDef& Int() { return Declare("int"); }
  OpAttrDef& Int(int64_t value);
  OpAttrDef& String() { return Declare("string"); }
  OpAttrDef& String(const char* value);
  OpAttrDef& ListBool() { return Declare("list of bool"); }
  OpAttrDef& ListBool(const std::vector<bool>& values);
  OpAttrDef& ListFloat() { return Declare("list of float"); }
  OpAttrDef& ListFloat(const std::vector<float>& values);
  OpAttrDef& ListInt() { return Declare("list of int"); }
  OpAttrDef& ListInt(const std::vector<int64_t>& values);
  OpAttrDef& Version(uint32_t /*version*/) { return *this; }
  OpAttrDef& Comment(const char* /*text*/) { return *this; }

 private:
  OpAttrDef& Declare(const char* type, const std::string& value = "null");
};

struct OpAICoreConfig : npusim::host::Record {
  using Record::Record;
  OpParamDef& Input(const char* name) { return static_cast<OpParamDef&>(Member("inputs", name)); }
  OpParamDef& Output(const char* name) { return static_cast<OpParamDef&>(Member("outputs", name)); }
  OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
  OpAICoreConfig& DynamicCompileStaticFlag(bool /*on*/) { return *this; }
  OpAICoreConfig& DynamicFormatFlag(bool /*on*/) { return *this; }
  OpAICoreConfig& DynamicRankSupportFlag(bool /*on*/) { return *this; }
  OpAICoreConfig& DynamicShapeSupportFlag(bool /*on*/) { return *this; }
  OpAICoreConfig& NeedCheckSupportFlag(bool /*on*/) { return *this; }
  OpAICoreConfig& PrecisionReduceFlag(bool /*on*/) { return *this; }
};

class OpDef : public npusim::host::Record {
 public:
  explicit OpDef(const char* name) : Record(name) {}
  OpParamDef& Input(const char* name) { return static_cast<OpParamDef&>(Member("inputs", name)); }
  OpParamDef& Output(const char* name) { return static_cast<OpParamDef&>(Member("outputs", name)); }
  OpAttrDef& Attr(const char* name) { return static_cast<OpAttrDef&>(Member("attrs", name)); }
  OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function);
  OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function);
  OpDef& SetInferShapeRange(gert::OpImplRegisterV2::InferShapeRangeKernelFunc /*function*/) { return *this; }
  OpDef& FormatMatchMode(FormatCheckOption /*mode*/) { return *this; }
  OpDef& EnableFallBack() { return *this; }

  // The methods of what AICore() returns.
  OpDef& AICore() { return *this; }
  OpDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function);
  OpDef& AddConfig(const char* soc, const OpAICoreConfig& config = {});
  OpDef& LaunchWithZeroEleOutputTensors(bool launch);
};

using OpAICoreDef = OpDef;

}  // namespace ops

#define NPUSIM_JOIN_NOW(a, b) a##b
#define NPUSIM_JOIN(a, b) NPUSIM_JOIN_NOW(a, b)
#define NPUSIM_UNIQUE(name) NPUSIM_JOIN(name, __COUNTER__)

#define OP_ADD(op, ...) static const int NPUSIM_UNIQUE(npusim_defined) = (npusim::host::Define(op(#op)), 0)
#define IMPL_OP(op) \
  static gert::OpImplRegisterV2 NPUSIM_UNIQUE(npusim_registered) = gert::OpImplRegisterV2(#op)
#define IMPL_OP_INFERSHAPE(op) IMPL_OP(op)
#define IMPL_OP_OPTILING(op) IMPL_OP(op)
#define DEVICE_IMPL_OP_OPTILING(op) IMPL_OP(op)
