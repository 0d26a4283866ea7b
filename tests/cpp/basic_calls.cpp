// Every basic call for resources, order, movement and scalars, as C++ spells
// it. Each part leaves numbers in y.
#include "kernel_operator.h"

using namespace AscendC;

class Basics {
public:
  __aicore__ Basics(GM_ADDR x, GM_ADDR y, GM_ADDR workspace) : work(workspace) {
    in.SetGlobalBuffer((__gm__ float *)x, 256);
    out.SetGlobalBuffer((__gm__ float *)y);
  }

  __aicore__ void Scalars() {
    Put(GetBitCount<1>(0xFFFF), GetSFFValue<1>(0x100), CountLeadingZero(1),
        CountBitsCntSameAsSignBit(1));
    Put(ScalarGetCountOfValue<0>(0xFFFF), ScalarGetSFFValue<0>(7),
        ScalarCountLeadingZero(0));
    const bfloat16_t narrow = Cast(3.14159f);
    Put(Cast(narrow), Cast<float, int32_t, RoundMode::CAST_ROUND>(2.5f));
    Put(ScalarCast<float, half, RoundMode::CAST_ODD>(3.14159f));
    Put(GetSubBlockIdx(), GetSubBlockNum(), GetTaskRation(),
        GetICachePreloadStatus());
    SetCtrlSpr<48, 48>(0);
    InitSocState();
    Put(GetCtrlSpr<48, 48>(), GetSaturationFlag<SaturationMode::INT>());
    SetAtomicType<float>();
    DisableDmaAtomic();
    SetSysWorkspace(work);
    Put(GetSysWorkSpacePtr() != nullptr,
        GetUserWorkspace(GetSysWorkSpacePtr()) == work);
    WriteGmByPassDCache<int32_t>((__gm__ int32_t *)work + 1, 21);
    DataSyncBarrier<MemDsbT::DDR>();
    Put(ReadGmByPassDCache((__gm__ int32_t *)work + 1));
    uint32_t extents[] = {16, 8};
    in.SetShapeInfo(ShapeInfo(2, extents, DataFormat::ND));
    Put(in.GetShapeInfo().originalShape[1], GetShapeSize(in.GetShapeInfo()));
    Async<EngineType::AIV, Hints>(in.ReinterpretCast<uint64_t>());
  }

  __aicore__ void Resources() {
    TPipe pipe;
    TBufPool<TPosition::VECCALC, 8> whole;
    TBufPool<TPosition::VECCALC> first, second;
    TQue<TPosition::VECIN, 1> pooled, placed;
    TQue<TPosition::VECIN, 0> inPlace;
    TBuf<> spare;
    pipe.InitBufPool(whole, 1024);
    whole.InitBufPool(first, 512);
    whole.InitBufPool(second, 512, first);
    first.InitBuffer(spare, 512);
    first.Reset();
    second.InitBuffer(pooled, 2, 256);
    pipe.InitBuffer(inPlace, 1, 256);
    pipe.InitBuffer(placed, Std::make_tuple(4096, 256),
                    Std::make_tuple(8192, 256));
    auto other = placed.AllocTensor<float>();
    LocalTensor<float> a;
    inPlace.AllocTensor<float>(a);
    Put(uint32_t(a.GetPhyAddr()), uint32_t(other.GetPhyAddr()));
    DataCopy(a, in[8], 64);
    inPlace.EnQue(a);
    inPlace.DeQue(a);
    pipe.InitSpmBuffer(out[128], 256);
    pipe.WriteSpmBuffer(a, 64);
    pipe.ReadSpmBuffer(other, DataCopyParams{1, 1, 0, 0}, 8);
    TQueSync<PIPE_MTE2, PIPE_S> sync;
    sync.SetFlag(1);
    sync.WaitFlag(1);
    Put(other.GetValue(0));
    inPlace.FreeTensor(a);
    placed.FreeTensor(other);
    InitOutput<float>(out[200], 5, 7);
    pipe.DestroyWithoutPipeAll();
  }

  __aicore__ void Cores() {
    GlobalTensor<int32_t> flags;
    flags.SetGlobalBuffer((__gm__ int32_t *)work);
    auto staging = ub.Alloc<int32_t, 24>();
    auto a = ub.Alloc<TPosition::VECIN, float>(8);
    auto turns = flags[64];
    Duplicate(a, 1.0f + GetBlockIdx(), 8);
    InitDetermineComputeWorkspace(turns, staging);
    WaitPreBlock(turns, staging);
    DataCopy(out, a, 8);
    NotifyNextBlock(turns, staging);
    GetBlockIdx() ? IBWait(flags, staging, 0, 0)
                  : (DataCopy(out[8], a, 8), IBSet(flags, staging, 0, 0));
    if (GetBlockIdx() == 1) {
      DataCopy(out[8], a, 8);
    }
    CrossCoreSetFlag<0, PIPE_MTE3>(2);
    CrossCoreWaitFlag(2);
    if (GetBlockIdx() == 0) {
      DataCopy(out[8], a, 8);
    }
    CrossCoreSetFlag<0, PIPE_MTE3>(2);
    CrossCoreWaitFlag<0, PIPE_MTE3>(2);
  }

  __aicore__ void Vectors() {
    auto h = Filled<half>(3), wide = Filled<half>(0);
    auto bytes = ub.Alloc<TPosition::VECOUT, int8_t, 256>();
    AddReluCast(bytes, h, h, 16);
    Put(bytes.GetValue(0));
    SubReluCast(bytes, h, wide, 16, 1, {1, 1, 1, 4, 8, 8});
    Put(bytes.GetValue(0));
    MulCast(bytes, h, h, 16);
    Put(bytes.GetValue(0));
    SetDeqScale(half(0.5));
    AddDeqRelu(wide, Filled<int32_t>(4), Filled<int32_t>(6), 16);
    Put(wide.GetValue(0));
    CastDequant<half, int32_t>(wide, Filled<int32_t>(7), 16);
    Put(wide.GetValue(0));
    SetDeqScale(2.0f, int16_t(-1), true);
    CastDeq<int8_t, int16_t, false, false>(bytes, Filled<int16_t>(5), 16);
    Put(bytes.GetValue(0));
    float scales[16] = {3};
    int16_t offsets[16] = {1};
    bool signs[16] = {true};
    SetDeqScale<uint64_t>(ub.Alloc<uint64_t, 16>(),
                          VdeqInfo(scales, offsets, signs));
    CastDequant<int8_t, int16_t, true, true, true>(bytes, Filled<int16_t>(5),
                                                   16, 1, {1, 1, 8, 8});
    Put(bytes.GetValue(16));
    auto words = Filled<uint32_t>(0);
    Gatherb(words, Filled<uint32_t>(9), Filled<uint32_t>(32), 1,
            GatherRepeatParams{1, 8});
    Put(words.GetValue(63), ub.GetCurAddr() % 32);
    DumpAccChkPoint(words, 56, 8, 1);
  }

#if __NPU_ARCH__ == 3510
  __aicore__ void Newer() {
    auto a = Filled<float>(-2.5f), b = Filled<float>(2), c = Filled<float>(0),
         d = Filled<float>(0);
    auto h = Filled<half>(0);
    Put((AbsSub(c, a, b, 8), c.GetValue(0)));
    Put((ExpSub(c, b, b, 8), c.GetValue(0)));
    Put((Prelu(c, a, b, 8), c.GetValue(0)));
    Put((Truncate<float, RoundMode::CAST_FLOOR>(c, a, 8), c.GetValue(0)));
    Put((MulsCast(h, a, 4.0f, 8), h.GetValue(0)));
    Put((Interleave(c, d, a, b, 8), d.GetValue(1)));
    Put((DeInterleave(a, b, c, 8), b.GetValue(0)));
    Put((Scatter(c, a, Filled<uint32_t>(4), 8U, 1), c.GetValue(3)));
    auto low = Filled<uint32_t>(0), high = Filled<uint32_t>(0),
         big = Filled<uint32_t>(1U << 20);
    Put((Mull(low, high, big, big, 8), high.GetValue(0)));
    auto bits = Filled<int16_t>(6);
    Put((Ands(bits, bits, int16_t(3), 16), Ors(bits, int16_t(8), bits, 16),
         bits.GetValue(0)));

    const MutexID id = AllocMutexID();
    static constexpr NdDmaConfig nearest = {true, NdDmaConfig::unsetPad,
                                            NdDmaConfig::unsetPad, false};
    NdDmaLoopInfo<2> loops{{8, 1}, {1, 4}, {3, 2}, {1, 0}, {0, 0}};
    NdDmaParams<float, 2> params{loops, 99};
    Mutex::Lock<PIPE_V>(id);
    Mutex::Unlock<PIPE_V>(id);
    Mutex::Lock<PIPE_MTE2>(id);
    NdDmaDci();
    DataCopy<float, 2, nearest>(a, in, params);
    DataCopy(b, in, MultiCopyParams<float, 2>{loops, 99});
    SetLoopModePara({2, 1, 64, 32, 0, 0}, DataCopyMVType::OUT_TO_UB);
    DataCopy(c, in, 8);
    ResetLoopModePara(DataCopyMVType::OUT_TO_UB);
    Mutex::Unlock<PIPE_MTE2>(id);
    ReleaseMutexID(id);
    Put(a.GetValue(4), a.GetValue(7), b.GetValue(4), c.GetValue(8));

    auto *counter = (__gm__ uint32_t *)work;
    Put(AtomicAdd(counter, 5U), AtomicMax(counter, 7U), AtomicMin(counter, 6U),
        AtomicExch(counter, 1U));
    Put(AtomicCas(counter, 1U, 2U), AtomicAdd<uint32_t>(counter, 0));
    SetSaturationStrategy<OverrideStrategy::USE_API>();
    ascendc_assert(GetSaturationStrategy() == OverrideStrategy::USE_API);
    SetCtrlSpr<60, 60>(0);
    ResetCtrlSpr<60, 60>();
    static_assert(GetUBSizeInBytes() == 248 * 1024);
    Put(GetCtrlSpr<60, 60>(), GetRuntimeUBSize());
    Nop<10>();
    MarkStamp<PIPE_V, 1>();
    MarkStamp<PIPE_V>(2);
  }
#endif

private:
  __aicore__ static void Hints(GlobalTensor<uint64_t> data) {
    WaitPreTaskEnd();
    ICachePreLoad(2);
    DataCachePreload(data, int64_t(0));
    MetricsProfStart();
    PrintTimeStamp(65577);
    MetricsProfStop();
    SetNextTaskStart();
  }

  template <class T> __aicore__ LocalTensor<T> Filled(T value) {
    auto tensor = ub.Alloc<T>(64);
    Duplicate(tensor, value, 64);
    return tensor;
  }

  template <class... Values> __aicore__ void Put(Values... values) {
    (out.SetValue(next++, static_cast<float>(values)), ...);
  }

  GM_ADDR work;
  GlobalTensor<float> in, out;
  LocalMemAllocator<Hardware::UB> ub;
  uint32_t next = 0;
};

extern "C" __global__ __aicore__ void basics(GM_ADDR x, GM_ADDR y,
                                             GM_ADDR workspace, int part) {
  Basics kernel(x, y, workspace);
  switch (part) {
  case 0:
    return kernel.Scalars();
  case 1:
    return kernel.Resources();
  case 2:
    return kernel.Cores();
  case 3:
    return kernel.Vectors();
#if __NPU_ARCH__ == 3510
  case 4:
    return kernel.Newer();
#endif
  default:
    Trap();
  }
}
