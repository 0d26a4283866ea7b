// Two helpers that most tilings of the operator repositories include.
#pragma once

#include "npusim_host/chip.h"
#include "npusim_host/contexts.h"

namespace Ops::Base {

template <typename Context>
bool IsRegbaseSocVersion(const Context* context) {
  return static_cast<NpuArch>(context->GetPlatformInfo()->arch) == NpuArch::DAV_3510;
}

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape) {
  static const gert::Shape one = {1};
  return shape.IsScalar() ? one : shape;
}

}  // namespace Ops::Base

namespace Ops::NN::OpTiling {
using namespace Ops::Base;
}  // namespace Ops::NN::OpTiling
