// Each core leaves its part in the workspace; after SyncAll, core 0 adds the parts.
// examples/sum_all_cores.py is the same kernel in Python.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t kBufferNum = 2;
constexpr int32_t kTile = 8192;

class SumKernel {
 public:
  __aicore__ inline void Init(GM_ADDR x, GM_ADDR total, GM_ADDR workspace) {
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x));
    totalGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(total));
    partsGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(workspace), GetBlockNum());
    pipe.InitBuffer(inQueue, kBufferNum, kTile * sizeof(float));
    pipe.InitBuffer(outQueue, 1, 32);
    pipe.InitBuffer(sumsBuf, kTile * sizeof(float));
    pipe.InitBuffer(workBuf, kTile * sizeof(float));
  }

  __aicore__ inline void Process(int64_t totalLength, int64_t coreLength) {
    const int64_t start = GetBlockIdx() * coreLength;
    const int64_t end = start + coreLength < totalLength ? start + coreLength : totalLength;
    // Add the tiles lane by lane, and reduce only once.
    const LocalTensor<float> sums = sumsBuf.Get<float>();
    Duplicate(sums, 0.0F, kTile);
    for (int64_t offset = start; offset < end; offset += kTile) {
      const int32_t count = end - offset < kTile ? end - offset : kTile;
      LocalTensor<float> values = Load(xGm[offset], count);
      Add(sums, sums, values, count);
      inQueue.FreeTensor(values);
    }
    StoreSum(partsGm[GetBlockIdx()], sums, kTile);

    SyncAll();

    if (GetBlockIdx() == 0) {
      LocalTensor<float> parts = Load(partsGm, GetBlockNum());
      StoreSum(totalGm, parts, GetBlockNum());
      inQueue.FreeTensor(parts);
    }
  }

 private:
  __aicore__ inline LocalTensor<float> Load(const GlobalTensor<float>& source, int32_t count) {
    const LocalTensor<float> values = inQueue.AllocTensor<float>();
    const DataCopyExtParams burst{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
    DataCopyPad(values, source, burst, DataCopyPadExtParams<float>());
    inQueue.EnQue(values);
    return inQueue.DeQue<float>();
  }

  __aicore__ inline void StoreSum(const GlobalTensor<float>& target, const LocalTensor<float>& values,
                                  int32_t count) {
    LocalTensor<float> result = outQueue.AllocTensor<float>();
    ReduceSum(result, values, workBuf.Get<float>(), count);
    outQueue.EnQue(result);
    result = outQueue.DeQue<float>();
    DataCopyPad(target, result, DataCopyExtParams{1, sizeof(float), 0, 0, 0});
    outQueue.FreeTensor(result);
  }

  TPipe pipe;
  TQue<TPosition::VECIN, kBufferNum> inQueue;
  TQue<TPosition::VECOUT, 1> outQueue;
  TBuf<> sumsBuf, workBuf;
  GlobalTensor<float> xGm, totalGm, partsGm;
};

extern "C" __global__ __aicore__ void sum_all_cores(GM_ADDR x, GM_ADDR total, GM_ADDR workspace,
                                                    GM_ADDR tiling) {
  GET_TILING_DATA(tilingData, tiling);
  if (TILING_KEY_IS(0)) {
    SumKernel op;
    op.Init(x, total, GetUserWorkspace(workspace));
    op.Process(tilingData.totalLength, tilingData.coreLength);
  }
}
