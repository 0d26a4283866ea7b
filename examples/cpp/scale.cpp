// A kernel with no host code, as inference projects keep them: y = factor * x. scale.py launches it.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kTile = 2048;

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, uint32_t length, float factor) {
  GlobalTensor<float> xGm, yGm;
  xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x), length);
  yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y), length);
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inX;
  TQue<TPosition::VECOUT, 1> outY;
  pipe.InitBuffer(inX, 2, kTile * sizeof(float));
  pipe.InitBuffer(outY, 2, kTile * sizeof(float));

  for (int64_t offset = GetBlockIdx() * kTile; offset < length; offset += GetBlockNum() * kTile) {
    const uint32_t count = length - offset < kTile ? length - offset : kTile;
    const DataCopyExtParams burst{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
    LocalTensor<float> values = inX.AllocTensor<float>();
    DataCopyPad(values, xGm[offset], burst, DataCopyPadExtParams<float>());
    inX.EnQue(values);

    values = inX.DeQue<float>();
    LocalTensor<float> scaled = outY.AllocTensor<float>();
    Muls(scaled, values, factor, count);
    outY.EnQue(scaled);
    inX.FreeTensor(values);

    scaled = outY.DeQue<float>();
    DataCopyPad(yGm[offset], scaled, burst);
    outY.FreeTensor(scaled);
  }
}
