// The forms of test_vendor_forms.py and test_hidden_state.py, as C++ spells
// them. `form` picks one.
#include "kernel_operator.h"
using namespace AscendC;

constexpr DivConfig kExact = {DivAlgo::PRECISION_0ULP_FTZ_FALSE};
constexpr SqrtConfig kRoot = {SqrtAlgo::PRECISION_1ULP_FTZ_FALSE};

extern "C" __global__ __aicore__ void forms(GM_ADDR x, GM_ADDR y,
                                            uint32_t form) {
  TPipe pipe;
  TBuf<> in, out;
  pipe.InitBuffer(in, 256);
  pipe.InitBuffer(out, 256);
  GlobalTensor<float> xGm, yGm;
  xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(x), 64);
  yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float *>(y));
  xGm.SetL2CacheHint<CacheRwMode::READ>(CacheMode::CACHE_MODE_DISABLE);
  LocalTensor<float> src = in.AllocTensor<float>(), dst = out.Get<float>();
  DataCopy(src, xGm, 64);
  in.EnQue(src);
  Duplicate(dst, 0.0f, 64);
  PipeBarrier<PIPE_ALL>();
  src = in.DeQue<float>();
  uint64_t kept = 0;
  switch (form) {
  case 0:
    Adds(dst, dst, 2.0f, 64);
    Div<float, kExact>(dst, src, dst, 64);
    break;
  case 1:
    Sqrt<float, true, kRoot>(dst, src, 64, 1, {1, 1, 8, 8, false});
    break;
  case 2:
    GatherMask<float, GatherMaskMode::VERSION_V1>(dst, src, 2, false, 0,
                                                  {1, 1, 8, 0}, kept);
    dst.SetValue(63, static_cast<float>(kept));
    break;
  case 3:
    SetPadValue<float, TPosition::VECIN>(7.0f);
    DataCopyPad(dst, xGm, DataCopyExtParams{1, 4, 0, 0, 0},
                DataCopyPadExtParams<float>{false, 7, 0, 0.0f});
    break;
  case 4: {
    UnaryRepeatParams params;
    params.blockNumber = 8;
    SetMaskCount();
    SetVectorMask<float>(5);
    Adds<float, false>(dst, dst, 1.0f, MASK_PLACEHOLDER, 1, params);
    SetMaskNorm();
    break;
  }
  case 5: {
    LocalTensor<float> moved;
    moved.SetAddrWithOffset(src, 24);
    dst.SetValue(0, static_cast<float>(xGm[24].GetSize()));
    dst.SetValue(1, static_cast<float>(moved.GetSize()));
    break;
  }
  case 6:
    dst.SetValue(0, static_cast<float>(yGm[8].GetSize()));
    break;
  case 7:
    SyncAll<true, DEFAULT_SYNC_ALL_CONFIG>();
    SyncAll<false>();
    break;
  case 8:
    Transpose(dst, src, out.Get<uint8_t>(),
              {1, 1, 8, 8, TransposeType::TRANSPOSE_ND2ND_ONLY});
    break;
  default:
    Adds<float, false>(dst[65536], src, 1.0f, MASK_PLACEHOLDER_LIST, 0, {});
  }
  in.FreeTensor(src);
  PipeBarrier<PIPE_ALL>();
  DataCopy(yGm, dst, 64);
}
