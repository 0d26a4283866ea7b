// The sum of a tensor, in the layout of the older project generator: all host code is in this file.
#include <algorithm>

#include "register/op_def_registry.h"
#include "sum_all_cores_tiling.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

constexpr int64_t kTile = 8192;
constexpr int64_t kBlock = 8;  // float32 elements in 32 B

static int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

static ge::graphStatus TilingFunc(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
  const int64_t size = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  const int64_t coreLength = std::max(kTile, CeilDiv(CeilDiv(size, chip.GetCoreNumAiv()), kBlock) * kBlock);
  const int64_t cores = std::max<int64_t>(1, CeilDiv(size, coreLength));  // an empty tensor has a sum too

  SumTiling tiling;
  tiling.set_totalLength(size);
  tiling.set_coreLength(coreLength);
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->SetBlockDim(cores);
  context->GetWorkspaceSizes(1)[0] = chip.GetLibApiWorkSpaceSize() + (cores * sizeof(float));
  return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  context->GetOutputShape(0)->SetDimNum(0);
  return ge::GRAPH_SUCCESS;
}

class SumAllCores : public OpDef {
 public:
  explicit SumAllCores(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    Output("total").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
    SetInferShape(InferShape);
    AICore().SetTiling(optiling::TilingFunc).AddConfig("ascend910b").AddConfig("ascend950");
  }
};

OP_ADD(SumAllCores);

}  // namespace ops
