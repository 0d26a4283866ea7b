// The cores take turns at tiles. The fault: a tile's length is rounded down to whole blocks of 32 B when it
// is stored, as DataCopy does. DataCopyPad would store them all.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int64_t kTile = 4096;

extern "C" __global__ __aicore__ void add_lost_tail(GM_ADDR x, GM_ADDR y, GM_ADDR z, GM_ADDR workspace,
                                                    GM_ADDR tiling) {
  GET_TILING_DATA(tilingData, tiling);
  GlobalTensor<half> xGm, yGm, zGm;
  xGm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(x));
  yGm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(y));
  zGm.SetGlobalBuffer(reinterpret_cast<__gm__ half*>(z));
  TPipe pipe;
  TQue<TPosition::VECIN, 1> inXY;
  TQue<TPosition::VECOUT, 1> outZ;
  pipe.InitBuffer(inXY, 2, 2 * kTile * sizeof(half));
  pipe.InitBuffer(outZ, 2, kTile * sizeof(half));

  const int64_t total = tilingData.totalLength;
  for (int64_t offset = GetBlockIdx() * kTile; offset < total; offset += GetBlockNum() * kTile) {
    const uint32_t count = total - offset < kTile ? total - offset : kTile;
    const DataCopyExtParams burst{1, static_cast<uint32_t>(count * sizeof(half)), 0, 0, 0};
    LocalTensor<half> both = inXY.AllocTensor<half>();
    DataCopyPad(both, xGm[offset], burst, DataCopyPadExtParams<half>());
    DataCopyPad(both[kTile], yGm[offset], burst, DataCopyPadExtParams<half>());
    inXY.EnQue(both);

    both = inXY.DeQue<half>();
    LocalTensor<half> sum = outZ.AllocTensor<half>();
    Add(sum, both, both[kTile], count);
    outZ.EnQue(sum);
    inXY.FreeTensor(both);

    sum = outZ.DeQue<half>();
    DataCopy(zGm[offset], sum, count);
    outZ.FreeTensor(sum);
  }
}
