// dx = dy / (1 + x * x), one tile at a time. kernels/atan_grad/kernel.py is the same kernel in Python.
#include <type_traits>

#include "atan_grad_tiling_data.h"
#include "atan_grad_tiling_key.h"
#include "kernel_operator.h"

using namespace AscendC;

template <typename T, int BUFFER_NUM>
class AtanGradKernel {
 public:
  __aicore__ inline void Init(GM_ADDR x, GM_ADDR dy, GM_ADDR dx, const AtanGradTilingData& tiling) {
    const int64_t start = GetBlockIdx() * tiling.blockFactor;
    const int64_t left = tiling.totalNum - start;
    blockLength = left < tiling.blockFactor ? left : tiling.blockFactor;
    ubLength = tiling.ubFactor;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(x) + start, blockLength);
    dyGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(dy) + start, blockLength);
    dxGm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(dx) + start, blockLength);
    pipe.InitBuffer(inX, BUFFER_NUM, ubLength * sizeof(T));
    pipe.InitBuffer(inDy, BUFFER_NUM, ubLength * sizeof(T));
    pipe.InitBuffer(outDx, BUFFER_NUM, ubLength * sizeof(T));
    pipe.InitBuffer(tmpBuf, ubLength * sizeof(float));
    pipe.InitBuffer(xFp32, kWiden ? ubLength * sizeof(float) : 0);
    pipe.InitBuffer(dyFp32, kWiden ? ubLength * sizeof(float) : 0);
    pipe.InitBuffer(dxFp32, kWiden ? ubLength * sizeof(float) : 0);
  }

  __aicore__ inline void Process() {
    for (int64_t offset = 0; offset < blockLength; offset += ubLength) {
      const uint32_t count = blockLength - offset < ubLength ? blockLength - offset : ubLength;
      CopyIn(offset, count);
      Compute(count);
      CopyOut(offset, count);
    }
  }

 private:
  static constexpr bool kWiden = !std::is_same_v<T, float>;

  __aicore__ inline void CopyIn(int64_t offset, uint32_t count) {
    const LocalTensor<T> x = inX.template AllocTensor<T>();
    const LocalTensor<T> dy = inDy.template AllocTensor<T>();
    const DataCopyExtParams burst{1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0};
    const DataCopyPadExtParams<T> noPadding{false, 0, 0, 0};
    DataCopyPad(x, xGm[offset], burst, noPadding);
    DataCopyPad(dy, dyGm[offset], burst, noPadding);
    inX.EnQue(x);
    inDy.EnQue(dy);
  }

  __aicore__ inline void Compute(uint32_t count) {
    LocalTensor<T> x = inX.template DeQue<T>();
    LocalTensor<T> dy = inDy.template DeQue<T>();
    const LocalTensor<T> dx = outDx.template AllocTensor<T>();
    if constexpr (kWiden) {
      const LocalTensor<float> x32 = xFp32.Get<float>();
      const LocalTensor<float> dy32 = dyFp32.Get<float>();
      const LocalTensor<float> dx32 = dxFp32.Get<float>();
      Cast(x32, x, RoundMode::CAST_NONE, count);
      Cast(dy32, dy, RoundMode::CAST_NONE, count);
      Gradient(dx32, x32, dy32, count);
      Cast(dx, dx32, RoundMode::CAST_RINT, count);
    } else {
      Gradient(dx, x, dy, count);
    }
    outDx.EnQue(dx);
    inX.FreeTensor(x);
    inDy.FreeTensor(dy);
  }

  __aicore__ inline void Gradient(const LocalTensor<float>& dx, const LocalTensor<float>& x,
                                  const LocalTensor<float>& dy, uint32_t count) {
    const LocalTensor<float> tmp = tmpBuf.Get<float>();
    Mul(tmp, x, x, count);
    Adds(tmp, tmp, 1.0F, count);
    Div(dx, dy, tmp, count);
  }

  __aicore__ inline void CopyOut(int64_t offset, uint32_t count) {
    LocalTensor<T> dx = outDx.template DeQue<T>();
    DataCopyPad(dxGm[offset], dx, {1, static_cast<uint32_t>(count * sizeof(T)), 0, 0, 0});
    outDx.FreeTensor(dx);
  }

  TPipe pipe;
  TQue<TPosition::VECIN, BUFFER_NUM> inX, inDy;
  TQue<TPosition::VECOUT, BUFFER_NUM> outDx;
  TBuf<TPosition::VECCALC> tmpBuf, xFp32, dyFp32, dxFp32;
  GlobalTensor<T> xGm, dyGm, dxGm;
  int64_t blockLength = 0;
  int64_t ubLength = 0;
};

template <typename T, bool BUFFER_MODE>
__global__ __aicore__ void atan_grad(GM_ADDR x, GM_ADDR dy, GM_ADDR dx, GM_ADDR workspace, GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(AtanGradTilingData);
  GET_TILING_DATA(tilingData, tiling);
  AtanGradKernel<T, BUFFER_MODE ? 2 : 1> op;
  op.Init(x, dy, dx, tilingData);
  op.Process();
}
