// The speed benchmark's loop over single elements.
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void scalars(GM_ADDR x, GM_ADDR y, uint32_t count) {
  AscendC::GlobalTensor<float> xGm;
  AscendC::GlobalTensor<float> yGm;
  xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
  yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y));
  for (uint32_t i = 0; i < count; ++i) {
    yGm.SetValue(i, xGm.GetValue(i) + 1);
  }
}
