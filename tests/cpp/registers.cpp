// Register-level kernels for test_registers.py. `scenario` picks one.
#include "kernel_operator.h"

using namespace AscendC;
using namespace AscendC::MicroAPI;

constexpr uint32_t kCount = 200;
constexpr uint32_t kLanes = 64;
constexpr CastTrait kWiden = {RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
constexpr CastTrait kNarrow = {RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

template <class T>
__simd_vf__ inline void ThroughHalves(__ubuf__ T* y, __ubuf__ T* x, uint32_t count) {
  Reg::RegTensor<T> wide;
  Reg::RegTensor<half> narrow;
  Reg::MaskReg mask;
  for (uint16_t i = 0; i < 4; ++i) {
    mask = Reg::UpdateMask<T>(count);
    Reg::LoadAlign<T, PostLiteral::POST_MODE_UPDATE>(wide, x, kLanes);
    Reg::Cast<half, T, kNarrow>(narrow, wide, mask);
    Reg::Cast<T, half, kWiden>(wide, narrow, mask);
    Reg::StoreAlign(y, wide, Reg::CreateAddrReg<T>(i, kLanes), mask);
  }
}

__aicore__ inline void OlderNames(__local_mem__ float* y, __local_mem__ float* x) {
  static constexpr DivSpecificMode kExact = {MaskMergeMode::ZEROING, true};
  __VEC_SCOPE__ {
    uint32_t count = kCount;
    for (uint16_t i = 0; i < 4; ++i) {
      RegTensor<float> value, three;
      RegTensor<uint32_t> noSign;
      MaskReg mask = UpdateMask<float>(count), negative;
      DataCopy(value, x + (i * kLanes));
      RegTensor<float> original = value;
      Duplicate(noSign, 0x7FFFFFFF);
      Duplicate(three, 3.0F, mask);
      And((RegTensor<uint32_t>&)value, (RegTensor<uint32_t>&)value, noSign, mask);
      Div<float, &kExact>(value, value, three, mask);
      CompareScalar<float, CMPMODE::LT>(negative, original, 0.0F, mask);
      Select(value, value, original, negative);
      DataCopy<float, PostLiteral::POST_MODE_UPDATE>(y, value, kLanes, mask);
    }
  }
}

__simd_vf__ inline void RowSums(__ubuf__ float* y, __ubuf__ float* x, bool finish) {
  RegTensor<float> row;
  UnalignRegForLoad in;
  UnalignRegForStore out;
  MaskReg pair = CreateMask<float, MaskPattern::VL2>();
  LoadUnAlignPre(in, x);
  for (uint16_t i = 0; i < kCount / 2; ++i) {
    LoadUnAlign(row, in, x, 2);
    Reduce<ReduceType::SUM>(row, row, pair);
    StoreUnAlign(y, row, out, 1);  // leftover
  }
  if (finish) {
    StoreUnAlignPost(y, out, 0);
  }
}

__simd_vf__ inline void WideProducts(__ubuf__ int32_t* y, __ubuf__ int32_t* x) {
  RegTensor<int32_t> narrow;
  RegTensor<int64_t, RegTraitNumTwo> wide;
  MaskReg all = CreateMask<int64_t, MaskPattern::ALL, RegTraitNumTwo>();
  LoadAlign(narrow, x);
  Cast<int64_t, int32_t, kWiden>(wide, narrow, all);
  Mul(wide, wide, wide, all);
  StoreAlign(y, (RegTensor<int32_t>&)wide.reg[1], all);
}

__simd_vf__ inline void ReadBack(__ubuf__ float* y, __ubuf__ float* x, bool barrier) {
  RegTensor<float> first, second;
  MaskReg all = CreateMask<float>();
  LoadAlign(first, x);
  StoreAlign(y, first, all);
  if (barrier) {
    LocalMemBar<MemType::VEC_STORE, MemType::SCALAR_LOAD>();
  }
  Duplicate(second, y[5]);  // race
  StoreAlign(y + kLanes, second, all);
}

extern "C" __global__ __aicore__ void registers(GM_ADDR input, GM_ADDR output, int scenario) {
  GlobalTensor<float> xGm, yGm;
  xGm.SetGlobalBuffer((__gm__ float*)input);
  yGm.SetGlobalBuffer((__gm__ float*)output);
  LocalTensor<float> xLocal(TPosition::VECIN, 0, kCount), yLocal(TPosition::VECOUT, 1024, kCount);
  DataCopy(xLocal, xGm, kCount);
  Duplicate(yLocal, 0.0F, kCount);
  PipeBarrier<PIPE_ALL>();
  auto* x = (__ubuf__ float*)xLocal.GetPhyAddr();
  auto* y = (__ubuf__ float*)yLocal.GetPhyAddr();
  if (scenario == 0) {
    asc_vf_call<ThroughHalves<float>>(y, x, kCount);
  } else if (scenario == 1) {
    OlderNames(y, x);
  } else if (scenario == 2 || scenario == 3) {
    asc_vf_call<RowSums>(y, x, scenario == 2);
  } else if (scenario == 4) {
    asc_vf_call<WideProducts>((__ubuf__ int32_t*)y, (__ubuf__ int32_t*)x);
  } else if (scenario == 7) {  // Two functions, so no barrier is needed between them.
    ThroughHalves(y, x, kCount);
    ThroughHalves(y, y, kCount);
  } else if (scenario == 8) {
    __VEC_SCOPE__ {
      RegTensor<float> wrong;
      MaskReg all = CreateMask<float>();
      And(wrong, wrong, wrong, all);  // unsupported
    }
  } else {
    VF_CALL<ReadBack>(y, x, scenario == 5);
  }
  PipeBarrier<PIPE_ALL>();
  DataCopy(yGm, yLocal, kCount);
}
