#include "../op_kernel/atan_grad_tiling_data.h"
#include "../op_kernel/atan_grad_tiling_key.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "util/math_util.h"

namespace optiling {

constexpr int64_t kAlignment = 32;  // elements
constexpr int64_t kDoubleBufferAbove = 1024;

static ge::graphStatus Tiling(gert::TilingContext* context) {
  const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
  const int64_t cores = chip.GetCoreNumAiv();
  uint64_t ubSize = 0;
  chip.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubSize);

  const int64_t size = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
  const ge::DataType dtype = context->GetInputDesc(0)->GetDataType();
  const bool doubleBuffer = size > kDoubleBufferAbove;
  // UB is cut into arrays of float32: three queues, a temporary, and three more to widen a 16-bit type.
  const int64_t arrays = (doubleBuffer ? 6 : 3) + 1 + (dtype == ge::DT_FLOAT ? 0 : 3);

  auto* tiling = context->GetTilingData<AtanGradTilingData>();
  tiling->totalNum = size;
  tiling->blockFactor = Ops::Base::CeilAlign(Ops::Base::CeilDiv(size, cores), kAlignment);
  tiling->ubFactor = Ops::Base::FloorAlign(static_cast<int64_t>(ubSize) / 4 / arrays, kAlignment);
  context->SetBlockDim(Ops::Base::CeilDiv(size, tiling->blockFactor));
  context->SetTilingKey(GET_TPL_TILING_KEY(static_cast<uint64_t>(dtype), doubleBuffer ? 1U : 0U));
  return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(AtanGrad).Tiling(Tiling);

}  // namespace optiling
