// What a kernel can do, one case for each number. Results go to y.
#include "kernel_operator.h"
using namespace AscendC;

struct Settings {
  uint8_t flag;
  int64_t offset;
  float scale;
};

struct Counter {
  Counter() : value(10) {}
  int value;
};

Counter counter;
constexpr SinConfig kFullRange = {SinAlgo::RADIAN_REDUCTION};

template <HardEvent event>
__aicore__ void Order() {
  const event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(event));
  SetFlag<event>(id);
  WaitFlag<event>(id);
}

// Computes on the first 64 elements of x, and stores the first 8 of the result.
template <class Work>
__aicore__ void Through(GlobalTensor<float> x, GlobalTensor<float> y, Work work) {
  TPipe pipe;
  TBuf<> a, b, c;
  pipe.InitBuffer(a, 1024);
  pipe.InitBuffer(b, 1024);
  pipe.InitBuffer(c, 4096);
  DataCopy(a.Get<float>(), x, 64);
  Order<HardEvent::MTE2_V>();
  work(b.Get<float>(), a.Get<float>(), c.Get<uint8_t>());
  PipeBarrier<PIPE_ALL>();
  DataCopy(y, b.Get<float>(), 8);
}

extern "C" __global__ __aicore__ void features(__gm__ float* rawX, __gm__ float* rawY, int32_t which) {
  GlobalTensor<float> x, y;
  x.SetGlobalBuffer(rawX, 64);
  y.SetGlobalBuffer(rawY);
  using Floats = LocalTensor<float>;
  using Bytes = LocalTensor<uint8_t>;
  switch (which) {
    case 0: {  // each core has its own globals and locals, also while it waits
      const int64_t local = 100 * GetBlockIdx();
      counter.value += GetBlockIdx();
      SyncAll();
      y.SetValue(16 * GetBlockIdx(), static_cast<float>(counter.value + local));
      break;
    }
    case 1:  // raw pointers and references
      rawY[0] = rawX[2] + rawX[3];
      rawY[0] += 1;
      y(1) = x(5);
      __builtin_memcpy(rawY + 2, rawX + 6, 8);
      y.SetValue(4, x.GetSize());
      break;
    case 2: {  // no excess precision
      const half large = 2048;
      const half one = 1;
      y.SetValue(0, large + one + one);
      y.SetValue(1, ToFloat(ToBfloat16(257.0F)));
      break;
    }
    case 3:
      printf("core %d has %.1f, %s\n", GetBlockIdx(), static_cast<half>(x.GetValue(3)), "done");
      AscendC::PRINTF("100%%\n");
      DumpTensor(x, 7, 3);
      break;
    case 4:  // a mask in an array, braces, and a template argument that is a keyword in Python
      Through(x, y, [](Floats dst, Floats src, Bytes) {
        uint64_t mask[2] = {0b0101, 0};
        Duplicate<float>(dst, -1, 8);
        Adds(dst, src, 10.0F, mask, 1, {1, 1, 8, 8});
        SetVectorMask<float, MaskMode::NORMAL>(0, 0b1000);
        Muls<float, false>(dst, src, 3.0F, MASK_PLACEHOLDER, 1, UnaryRepeatParams());
        ResetMask();
      });
      break;
    case 5:  // a result through a reference
      Through(x, y, [](Floats dst, Floats src, Bytes) {
        uint64_t kept = 0;
        GatherMask(dst, src, 2, true, 16, {1, 1, 8, 0}, kept);
        Adds(dst, dst, static_cast<float>(kept), 8);
      });
      break;
    case 6:  // template arguments that lead, and a shape that has become a pointer
      Through(x, y, [](Floats dst, Floats src, Bytes scratch) {
        const uint32_t from[] = {2, 1};
        const uint32_t to[] = {2, 8};
        const uint32_t* pointer = to;
        Broadcast<float, 2, 1>(dst, src[8], pointer, from, scratch);
      });
      break;
    case 7:
      Through(x, y, [](Floats dst, Floats src, Bytes) {
        Muls(src, src, 1e9F, 8);
        Sin<float, false, kFullRange>(dst, src, 8);
      });
      break;
    case 8:  // a tensor is a value
      Through(x, y, [](Floats dst, Floats src, Bytes) {
        Floats shorter = src;
        shorter.SetSize(8);
        Duplicate(dst, static_cast<float>(src.GetSize() + shorter.GetSize()), 8);
      });
      break;
    case 9:  // a second TPipe follows the first
      Through(x, y, [](Floats dst, Floats src, Bytes) { Abs(dst, src, 8); });
      Through(x, y, [](Floats dst, Floats src, Bytes) { Muls(dst, src, 2, 8); });
      break;
    case 10:
      y.SetValue(static_cast<int32_t>(x.GetValue(0)), 1.0F);
      break;
    case 13:
      y.SetValue(0, rawX[64]);  // npusim: allow gm-overrun: it is padded
      y.SetValue(0, 0);
      break;
    case 12: {
      const Floats count(TPosition::VECCALC, 0, 8);
      count.SetValue(0, 0);
      while (count.GetValue(0) < 12000) {
        count.SetValue(0, count.GetValue(0) + 1);
      }
      y.SetValue(0, count.GetValue(0));
      break;
    }
    case 14:  // false is the level of the library's Exp, and does not keep the mask of the call before
      Through(x, y, [](Floats dst, Floats src, Bytes) {
        Muls(src, src, 0, 64);
        SetVectorMask<float>(1);
        Exp<float, false>(dst, src, 8);
      });
      break;
    case 15:  // these bits look like what GetPhyAddr returns
      Through(x, y, [](Floats dst, Floats src, Bytes scratch) {
        uint64_t mask[] = {(1ULL << 46) | (1ULL << 32) | 1, 0};
        Duplicate(src, 0.0F, 64);
        Duplicate(src, 3.0F, mask, 1, 1, 8);
        Adds(dst, src[40], 0.0F, 8);
        const auto words = scratch.ReinterpretCast<int64_t>();
        words.SetValue(0, 75000000000000);
        dst.SetValue(0, static_cast<float>(words.GetValue(0) / 1000000000000));
      });
      break;
    case 16:  // addresses as integers
      Through(x, y, [](Floats dst, Floats src, Bytes) {
        uint64_t to[16], from[16];
        for (int row = 0; row < 16; ++row) {
          to[row] = dst[8 * row].GetPhyAddr();
          from[row] = src.GetPhyAddr() + 32 * (row % 8);
        }
        TransDataTo5HD<float>(to, from, TransDataTo5HDParams(false, false, 1, 0, 0));
      });
      break;
    case 11:
      for (uint32_t done = 0; done < 100; done += which - 11) {
        y.SetValue(0, 1.0F);
      }
      break;
  }
}

__aicore__ float ScaleOf(__tiling_data_ptr__ Settings* settings) { return settings->scale; }

template <class T>
__global__ __aicore__ void parameters(GM_ADDR y, GM_ADDR list, GM_ADDR tiling, Settings byValue, T scalar,
                                      uint8_t small) {
  GET_TILING_DATA_WITH_STRUCT(Settings, settings, tiling);
  GET_TILING_DATA_PTR_WITH_STRUCT(Settings, inPlace, tiling);
  ListTensorDesc tensors((__gm__ void*)list);
  __gm__ uint64_t* words = (__gm__ uint64_t*)list;
  __gm__ float* second = (__gm__ float*)words[words[0] / 8 + 1];
  TensorDesc<float> description;
  tensors.GetDesc(description, 1);
  const float results[] = {settings.offset * ScaleOf(inPlace),
                           byValue.scale + byValue.flag,
                           scalar,
                           small,
                           tensors.GetDataPtr<float>(0)[1],
                           second[2],
                           description.GetShape(0)};
  for (int i = 0; i < 7; ++i) {
    ((__gm__ float*)y)[i] = results[i];
  }
}

// Inference projects keep the host's launch beside the kernel.
void launch_features(void* stream, float* x, float* y) { features<<<8, nullptr, stream>>>(x, y, 0); }
