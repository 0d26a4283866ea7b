// The build turns this into a struct of the same name for the kernel.
#pragma once

#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(SumTiling)
  TILING_DATA_FIELD_DEF(int64_t, totalLength);
  TILING_DATA_FIELD_DEF(int64_t, coreLength);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(SumAllCores, SumTiling)

}  // namespace optiling
