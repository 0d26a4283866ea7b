// z = x + y, with a fault that is left in on purpose. `npusim check examples/cpp/add_lost_tail` finds it.
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(AddTiling)
  TILING_DATA_FIELD_DEF(int64_t, totalLength);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(AddLostTail, AddTiling)

static ge::graphStatus TilingFunc(gert::TilingContext* context) {
  AddTiling tiling;
  tiling.set_totalLength(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
  tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
  context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
  context->SetBlockDim(8);
  return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

static ge::graphStatus InferShape(gert::InferShapeContext* context) {
  *context->GetOutputShape(0) = *context->GetInputShape(0);
  return *context->GetInputShape(0) == *context->GetInputShape(1) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

class AddLostTail : public OpDef {
 public:
  explicit AddLostTail(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
    Input("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
    Output("z").ParamType(REQUIRED).DataType({ge::DT_FLOAT16}).Format({ge::FORMAT_ND});
    SetInferShape(InferShape);
    AICore().SetTiling(optiling::TilingFunc).AddConfig("ascend910b");
  }
};

OP_ADD(AddLostTail);

}  // namespace ops
