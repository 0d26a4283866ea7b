// One small fault for each case, and its fixed twin. A comment at its end marks the line to be reported.
#include <cstdlib>
#include <cstring>

#include "kernel_operator.h"
using namespace AscendC;

struct Pair {
  float first;
  float second;
};

struct Faults {
  GlobalTensor<float> x, y;
  __gm__ float* rawX;
  __gm__ float* rawY;
  TPipe pipe;
  TQue<TPosition::VECIN, 1> in;
  TQue<TPosition::VECOUT, 1> out;
  TBuf<> scratch;
  bool bad;

  __aicore__ void Init(GM_ADDR from, GM_ADDR to) {
    x.SetGlobalBuffer(rawX = (__gm__ float*)from);
    y.SetGlobalBuffer(rawY = (__gm__ float*)to);
    pipe.InitBuffer(in, 1, 256);
    pipe.InitBuffer(out, 1, 256);
    pipe.InitBuffer(this->scratch, 256);
  }

  __aicore__ LocalTensor<float> Load(uint32_t count = 64) {
    LocalTensor<float> tensor = in.AllocTensor<float>();
    DataCopy(tensor, x, count);
    in.EnQue(tensor);
    return in.DeQue<float>();
  }

  __aicore__ void UbOverflow() {
    TBuf<> large;
    pipe.InitBuffer(large, bad ? 1 << 20 : 1 << 10);  // fault: UbOverflow
  }

  __aicore__ void PastBuffer() { Duplicate(scratch.Get<float>(), 1.0F, bad ? 72 : 64); }  // fault: PastBuffer

  __aicore__ void Overrun() {
    DataCopy(scratch.Get<float>(), x[bad ? 4 : 0], 64);  // fault: Overrun
  }

  __aicore__ void Truncated() { DataCopy(scratch.Get<float>(), x, bad ? 9 : 8); }  // fault: Truncated

  __aicore__ void Misaligned() {
    Duplicate(scratch.Get<float>()[bad ? 1 : 8], 1.0F, 8);  // fault: Misaligned
  }

  __aicore__ void FieldTooNarrow() {
    const uint32_t gap = bad ? 70000 : 0;
    DataCopy(scratch.Get<float>(), x, {1, 1, gap, 0});  // fault: FieldTooNarrow
  }

  __aicore__ void WrongType() {
    if (bad) {
      Duplicate(scratch.Get<int8_t>(), 1, 32);  // fault: WrongType
    }
  }

  __aicore__ void Cube() {
    if (bad) {
      LocalTensor<half> l1(TPosition::A1, 0, 64);  // fault: Cube
    }
  }

  __aicore__ void Overlap() {
    LocalTensor<float> tensor = scratch.Get<float>();
    Duplicate(tensor, 1.0F, 64);
    Adds(tensor[bad ? 8 : 0], tensor, 1.0F, 32);  // fault: Overlap
  }

  __aicore__ void DoubleFree() {
    LocalTensor<float> tensor = Load();
    in.FreeTensor(tensor);
    if (bad) {
      in.FreeTensor(tensor);  // fault: DoubleFree
    }
  }

  __aicore__ void NoFreeBuffer() {
    LocalTensor<float> first = out.AllocTensor<float>();
    if (!bad) {
      out.FreeTensor(first);
    }
    LocalTensor<float> second = out.AllocTensor<float>();  // fault: NoFreeBuffer
    out.FreeTensor(second);
  }

  __aicore__ void Race() {
    LocalTensor<float> tensor = scratch.Get<float>();
    DataCopy(tensor, x, 64);
    if (!bad) {
      set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
      WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    }
    Abs(tensor, tensor, 64);  // fault: Race
  }

  __aicore__ void CoreRace() {
    LocalTensor<float> tensor = out.AllocTensor<float>();
    Duplicate(tensor, static_cast<float>(GetBlockIdx()), 8);
    out.EnQue(tensor);
    tensor = out.DeQue<float>();
    DataCopy(y[bad ? 0 : 8 * GetBlockIdx()], tensor, 8);  // fault: CoreRace
    out.FreeTensor(tensor);
  }

  __aicore__ void UndefinedStore() {
    LocalTensor<float> tensor = out.AllocTensor<float>();
    Duplicate(tensor, 1.0F, bad ? 8 : 16);
    out.EnQue(tensor);
    tensor = out.DeQue<float>();
    DataCopy(y, tensor, 16);  // fault: UndefinedStore
    out.FreeTensor(tensor);
  }

  // The first read is harmless. A NaN would pass through the comparison unseen.
  __aicore__ void UndefinedScalar() {
    LocalTensor<float> tensor = Load(8);
    float largest = tensor.GetValue(20) * 0;
    largest = -1;
    for (int i = 0; i < (bad ? 9 : 8); ++i) {
      const float value = tensor.GetValue(i);  // fault: UndefinedScalar
      largest = value > largest ? value : largest;
    }
    y.SetValue(0, largest);
    in.FreeTensor(tensor);
  }

  __aicore__ void UndefinedIndex() {
    LocalTensor<int32_t> index = scratch.Get<int32_t>();
    index.SetValue(bad ? 1 : 0, 3);
    const int32_t place = index.GetValue(0);  // fault: UndefinedIndex
    y.SetValue(place, 1.0F);
  }

  __aicore__ void Assertion() { ascendc_assert(!bad, "%d is too many", 3); }  // fault: Assertion

  __aicore__ void Leftover() {
    SetAtomicAdd<float>();  // fault: Leftover
    if (!bad) {
      SetAtomicNone();
    }
  }

  __aicore__ void NoWork() { Duplicate(scratch.Get<float>(), 1.0F, bad ? 0 : 1); }  // fault: NoWork

  __aicore__ void UnsignedWrap() {
    const uint32_t rows = bad ? 65536 : 256;
    const uint64_t total = rows * rows;  // fault: UnsignedWrap
  }

  __aicore__ void SignedWrap() {
    const int32_t half = bad ? 1 << 30 : 1 << 29;
    const int64_t total = half + half;  // fault: SignedWrap
  }

  __aicore__ void Narrowing() {
    DataCopyParams params;
    params.blockLen = bad ? 65536 : 65535;  // fault: Narrowing
  }

  __aicore__ void WrapInHelper() { AlignUp(bad ? 0xf0000000 : 33, 0x20000000); }  // fault: WrapInHelper

  __aicore__ void SmallNegative() {
    const uint32_t two = 2;
    const int32_t difference = two - (bad ? 3 : 1);  // fault: SmallNegative
  }

  __aicore__ void RawLoad() { rawY[0] = rawX[bad ? 4096 : 63]; }  // fault: RawLoad

  __aicore__ void RawStore() { rawY[bad ? -1 : 0] = 1; }  // fault: RawStore

  __aicore__ void RawStruct() {
    const Pair pair = ((__gm__ Pair*)rawX)[bad ? 2048 : 31];  // fault: RawStruct
  }

  __aicore__ void RawUb() {
    __ubuf__ float* place = (__ubuf__ float*)scratch.Get<float>().GetPhyAddr();
    place[bad ? -1 : 63] = 1;  // fault: RawUb
  }

  __aicore__ void ArrayIndex() {
    int32_t counts[4] = {};
    counts[bad ? 4 : 3] = 1;  // fault: ArrayIndex
  }

  __aicore__ void NullLoad() {
    const float* pointer = bad ? nullptr : rawX;
    const float value = *pointer;  // fault: NullLoad
  }

  __aicore__ void NullStore() { *(bad ? nullptr : rawY) = 1; }  // fault: NullStore

  __aicore__ void StrayStore() {
    char bytes[16];
    memset(bad ? reinterpret_cast<char*>(stdout) : bytes, 0xff, 16);  // fault: StrayStore
  }

  __aicore__ void DivisionByZero() { const int64_t tiles = 100 / (bad ? 0 : 1); }  // fault: DivisionByZero

  __aicore__ void Recursion() { bad ? Recursion() : void(); }  // fault: Recursion

  __aicore__ void Abort() { bad ? abort() : void(); }  // fault: Abort

  __aicore__ void Exit() { bad ? exit(0) : void(); }  // fault: Exit

  __aicore__ void Trap() { bad ? __builtin_trap() : void(); }  // fault: Trap

  __aicore__ void Endless() {
    for (uint32_t done = 0; done < 100; done += Step()) {  // fault: Endless
    }
  }

  __aicore__ uint32_t Step() const { return bad ? 0 : 1; }

  __aicore__ void WrongArguments() {
    if (bad) {
      Abs(x, x, 64);  // fault: WrongArguments
    }
  }
};

using Case = void (Faults::*)();

extern "C" __global__ __aicore__ void faults(GM_ADDR x, GM_ADDR y, int32_t which, bool bad) {
  const Case cases[] = {CASES};
  Faults kernel;
  kernel.bad = bad;
  kernel.Init(x, y);
  (kernel.*cases[which])();
}
