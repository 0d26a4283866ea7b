// AscendC::Reg: the registers, and each instruction under its present name and its older one.
//
// The template parameters are in the vendor's order, since kernels spell them out. Python checks the types.
// The enums and the option structs are generated.
#pragma once

#include "npusim/channel.h"
#include "npusim_keywords.h"

NPUSIM_UNCHECKED_BEGIN
namespace npusim {

// One hardware register. Its contents live in Python, under this object's address.
struct Register {
  mutable bool used = false;

  void Put() const {
    uint64_t slot = (reinterpret_cast<uint64_t>(this) << 1) | (used ? 0 : 1);
    used = true;
    Writer::Slot(&slot, sizeof(slot));
  }
};

// A register that C++ can copy. `Kind::kName` tells Python which kind it is.
template <class Kind>
struct RegisterOf : Register {
  RegisterOf() = default;
  RegisterOf(const RegisterOf& other) : Register() { Assign(other, NPUSIM_CALLER); }
  RegisterOf& operator=(const RegisterOf& other) {
    Assign(other, NPUSIM_CALLER);
    return *this;
  }

  void ToPython(Writer& /*unused*/) const {
    Writer::Token('R', Kind::kName);
    Put();
  }

 private:
  void Assign(const RegisterOf& other, const void* caller) {
    if (other.used) {
      Call("!assign", caller, {}, {*this, other});
    } else {
      used = false;
    }
  }
};

struct MaskKind {
  static constexpr const char* kName = "mask";
};
struct UnalignKind {
  static constexpr const char* kName = "unalign";
};
// Half of a pair, or a whole register.
template <class T, int count>
struct VectorKind {
  static constexpr const char* kName = count == 1 ? kDtype<T> : sizeof(T) == 8 ? "uint32" : "uint16";
};

}  // namespace npusim

namespace AscendC::Reg {

struct DefaultType {};
inline constexpr CastTrait castTrait = {};

using MaskReg = npusim::RegisterOf<npusim::MaskKind>;
using UnalignReg = npusim::RegisterOf<npusim::UnalignKind>;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

template <class T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
  using ActualT = T;
  static constexpr RegTrait trait = regTrait;
  static constexpr int REG_NUM = trait.REG_NUM;
  using RegType = npusim::RegisterOf<npusim::VectorKind<T, REG_NUM>>;

  RegType reg[REG_NUM];

  void ToPython(npusim::Writer& /*unused*/) const {
    npusim::Writer::Token(REG_NUM == 1 ? 'R' : 'P', npusim::kDtype<T>);
    for (const RegType& half : reg) {
      half.Put();
    }
  }
};

struct AddrReg {
  int64_t offset = INT64_MIN;  // not set

  void ToPython(npusim::Writer& /*unused*/) const { npusim::Writer::Struct("Reg.AddrReg", offset); }
};

// clang-format off
#define NPUSIM_LIST(...) __VA_ARGS__
#define NPUSIM_KEY(name) npusim::Named(#name), name
// NPUSIM_DO(Python's name, (keywords), arguments...)
#define NPUSIM_DO(name, keywords, ...) npusim::Call("Reg." #name, NPUSIM_CALLER, {NPUSIM_LIST keywords}, {__VA_ARGS__})
#define NPUSIM_ASK(Result, name, keywords, ...) \
  npusim::Ask<Result>("Reg." #name, NPUSIM_CALLER, {NPUSIM_LIST keywords}, {__VA_ARGS__})
#define NPUSIM_T class T = DefaultType
#define NPUSIM_TU class T = DefaultType, class U = DefaultType
#define NPUSIM_MODE MaskMergeMode mode = MaskMergeMode::ZEROING
#define NPUSIM_ANY_MODE auto mode = MaskMergeMode::ZEROING
#define NPUSIM_PART HighLowPart part = HighLowPart::LOWEST
#define NPUSIM_UPDATE PostLiteral postMode = PostLiteral::POST_MODE_UPDATE

// Masks

template <class T, MaskPattern mode = MaskPattern::ALL, const RegTrait& regTrait = RegTraitNumOne>
MaskReg CreateMask() { return NPUSIM_ASK(MaskReg, CreateMask, (NPUSIM_KEY(mode), NPUSIM_KEY(regTrait)), npusim::Type<T>()); }
template <class T, const RegTrait& regTrait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& count) {
  return NPUSIM_ASK(MaskReg, UpdateMask, (NPUSIM_KEY(regTrait)), npusim::Type<T>(), npusim::Ref(count));
}
template <class T>
MaskReg MoveMask() { return NPUSIM_ASK(MaskReg, MoveMask, (), npusim::Type<T>()); }
template <NPUSIM_T, int16_t offset, class U>
void MaskGenWithRegTensor(MaskReg& dst, U& src) { NPUSIM_DO(MaskGenWithRegTensor, (NPUSIM_KEY(offset)), dst, src); }

#define NPUSIM_MASK_LOGIC(Name) \
  inline void Name(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask) { NPUSIM_DO(Name, (), dst, src0, src1, mask); }
#define NPUSIM_MASK_UNARY(Name) \
  inline void Name(MaskReg& dst, MaskReg& src, MaskReg& mask) { NPUSIM_DO(Name, (), dst, src, mask); }
#define NPUSIM_MASK_WEAVE(Name) \
  template <class T> \
  void Name(MaskReg& dst0, MaskReg& dst1, MaskReg& src0, MaskReg& src1) { \
    NPUSIM_DO(Name, (), npusim::Type<T>(), dst0, dst1, src0, src1); \
  }
#define NPUSIM_MASK_PART(Name) \
  template <NPUSIM_PART> void Name(MaskReg& dst, MaskReg& src) { NPUSIM_DO(Name, (NPUSIM_KEY(part)), dst, src); }

NPUSIM_MASK_LOGIC(And) NPUSIM_MASK_LOGIC(Or) NPUSIM_MASK_LOGIC(Xor) NPUSIM_MASK_LOGIC(Select)
NPUSIM_MASK_LOGIC(MaskAnd) NPUSIM_MASK_LOGIC(MaskOr) NPUSIM_MASK_LOGIC(MaskXor) NPUSIM_MASK_LOGIC(MaskSel)
NPUSIM_MASK_UNARY(Not) NPUSIM_MASK_UNARY(MaskNot) NPUSIM_MASK_UNARY(Move) NPUSIM_MASK_UNARY(MaskMov)
NPUSIM_MASK_WEAVE(Interleave) NPUSIM_MASK_WEAVE(DeInterleave)
NPUSIM_MASK_WEAVE(MaskInterleave) NPUSIM_MASK_WEAVE(MaskDeInterleave)
NPUSIM_MASK_PART(Pack) NPUSIM_MASK_PART(UnPack) NPUSIM_MASK_PART(MaskPack) NPUSIM_MASK_PART(MaskUnPack)
inline void Move(MaskReg& dst, MaskReg& src) { NPUSIM_DO(Move, (), dst, src); }
inline void MaskMov(MaskReg& dst, MaskReg& src) { NPUSIM_DO(Move, (), dst, src); }

// Addresses and order

template <class T>
AddrReg CreateAddrReg(uint16_t index0, uint32_t stride0, uint16_t index1 = 0, uint32_t stride1 = 0, uint16_t index2 = 0,
                      uint32_t stride2 = 0, uint16_t index3 = 0, uint32_t stride3 = 0) {
  return NPUSIM_ASK(AddrReg, CreateAddrReg, (), npusim::Type<T>(), index0, stride0, index1, stride1, index2, stride2,
                    index3, stride3);
}
template <MemType src, MemType dst>
void LocalMemBar() { NPUSIM_DO(LocalMemBar, (), src, dst); }
template <SpecialPurposeReg spr>
void ClearSpr() { NPUSIM_DO(ClearSpr, ()); }

using AscendC::GetSpr;

// Loads

#define NPUSIM_LOADS(Name) \
  template <NPUSIM_T, LoadDist dist = LoadDist::DIST_NORM, class U> \
  void Name(U& dst, T* p) { NPUSIM_DO(LoadAlign, (), dist, dst, p); } \
  template <NPUSIM_T, PostLiteral postMode, LoadDist dist = LoadDist::DIST_NORM, class U> \
  void Name(U& dst, T*& p, int32_t stride) { p = NPUSIM_ASK(T*, LoadAlign, (), postMode, dist, dst, p, stride); } \
  template <NPUSIM_T, LoadDist dist = LoadDist::DIST_NORM, class U> \
  void Name(U& dst, T* p, AddrReg offset) { NPUSIM_DO(LoadAlign, (), dist, dst, p, offset); } \
  template <NPUSIM_T, LoadDist dist, class U> \
  void Name(U& dst0, U& dst1, T* p) { NPUSIM_DO(LoadAlign, (), dist, dst0, dst1, p); } \
  template <NPUSIM_T, PostLiteral postMode, LoadDist dist, class U> \
  void Name(U& dst0, U& dst1, T*& p, int32_t stride) { \
    p = NPUSIM_ASK(T*, LoadAlign, (), postMode, dist, dst0, dst1, p, stride); \
  } \
  template <NPUSIM_T, LoadDist dist, class U> \
  void Name(U& dst0, U& dst1, T* p, AddrReg offset) { NPUSIM_DO(LoadAlign, (), dist, dst0, dst1, p, offset); } \
  template <NPUSIM_T, DataCopyMode dataMode, class U> \
  void Name(U& dst, T* p, uint32_t blockStride, MaskReg& mask) { \
    NPUSIM_DO(LoadAlign, (), dataMode, dst, p, blockStride, mask); \
  } \
  template <NPUSIM_T, DataCopyMode dataMode, PostLiteral postMode, class U> \
  void Name(U& dst, T*& p, uint32_t blockStride, uint32_t repeatStride, MaskReg& mask) { \
    p = NPUSIM_ASK(T*, LoadAlign, (), dataMode, postMode, dst, p, blockStride, repeatStride, mask); \
  } \
  template <class T, MaskDist dist = MaskDist::DIST_NORM> \
  void Name(MaskReg& dst, T* p) { NPUSIM_DO(LoadAlign, (), dist, dst, p); } \
  template <class T, MaskDist dist = MaskDist::DIST_NORM> \
  void Name(MaskReg& dst, T* p, AddrReg offset) { NPUSIM_DO(LoadAlign, (), dist, dst, p, offset); } \
  template <class T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM> \
  void Name(MaskReg& dst, T*& p, int32_t stride) { p = NPUSIM_ASK(T*, LoadAlign, (), postMode, dist, dst, p, stride); }
NPUSIM_LOADS(LoadAlign) NPUSIM_LOADS(DataCopy)

#define NPUSIM_UNALIGNED_LOADS(Name, Pre) \
  template <class T> \
  void Pre(UnalignReg& ureg, T* p) { NPUSIM_DO(LoadUnAlignPre, (), ureg, p); } \
  template <class T> \
  void Pre(UnalignReg& ureg, T* p, AddrReg& areg) { NPUSIM_DO(LoadUnAlignPre, (), ureg, p, areg); } \
  template <NPUSIM_T, class U> \
  void Name(U& dst, UnalignReg& ureg, T* p) { NPUSIM_DO(LoadUnAlign, (), dst, ureg, p); } \
  template <NPUSIM_T, NPUSIM_UPDATE, class U> \
  void Name(U& dst, UnalignReg& ureg, T*& p, uint32_t stride) { \
    p = NPUSIM_ASK(T*, LoadUnAlign, (), postMode, dst, ureg, p, stride); \
  } \
  template <NPUSIM_T, class U> \
  void Name(U& dst, UnalignReg& ureg, T*& p, AddrReg& areg, uint32_t inc) { \
    NPUSIM_DO(LoadUnAlign, (), dst, ureg, p, areg, inc); \
  }
NPUSIM_UNALIGNED_LOADS(LoadUnAlign, LoadUnAlignPre) NPUSIM_UNALIGNED_LOADS(DataCopyUnAlign, DataCopyUnAlignPre)
template <NPUSIM_T, class U>
void Load(U& dst, T* p) { NPUSIM_DO(Load, (), dst, p); }

// Stores

#define NPUSIM_STORES(Name) \
  template <NPUSIM_T, StoreDist dist = StoreDist::DIST_NORM, class U> \
  void Name(T* p, U& src, MaskReg& mask) { NPUSIM_DO(StoreAlign, (), dist, p, src, mask); } \
  template <NPUSIM_T, PostLiteral postMode, StoreDist dist = StoreDist::DIST_NORM, class U> \
  void Name(T*& p, U& src, int32_t stride, MaskReg& mask) { \
    p = NPUSIM_ASK(T*, StoreAlign, (), postMode, dist, p, src, stride, mask); \
  } \
  template <NPUSIM_T, StoreDist dist = StoreDist::DIST_NORM, class U> \
  void Name(T* p, U& src, AddrReg offset, MaskReg& mask) { NPUSIM_DO(StoreAlign, (), dist, p, src, offset, mask); } \
  template <NPUSIM_T, StoreDist dist, class U> \
  void Name(T* p, U& src0, U& src1, MaskReg& mask) { NPUSIM_DO(StoreAlign, (), dist, p, src0, src1, mask); } \
  template <NPUSIM_T, StoreDist dist, class U> \
  void Name(T* p, U& src0, U& src1, AddrReg offset, MaskReg& mask) { \
    NPUSIM_DO(StoreAlign, (), dist, p, src0, src1, offset, mask); \
  } \
  template <NPUSIM_T, DataCopyMode dataMode, class U> \
  void Name(T* p, U& src, uint32_t blockStride, MaskReg& mask) { \
    NPUSIM_DO(StoreAlign, (), dataMode, p, src, blockStride, mask); \
  } \
  template <NPUSIM_T, DataCopyMode dataMode, PostLiteral postMode, class U> \
  void Name(T*& p, U& src, uint32_t blockStride, uint32_t repeatStride, MaskReg& mask) { \
    p = NPUSIM_ASK(T*, StoreAlign, (), dataMode, postMode, p, src, blockStride, repeatStride, mask); \
  } \
  template <class T, MaskDist dist = MaskDist::DIST_NORM> \
  void Name(T* p, MaskReg& src) { NPUSIM_DO(StoreAlign, (), dist, p, src); } \
  template <class T, MaskDist dist = MaskDist::DIST_NORM> \
  void Name(T* p, MaskReg& src, AddrReg offset) { NPUSIM_DO(StoreAlign, (), dist, p, src, offset); } \
  template <class T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM> \
  void Name(T*& p, MaskReg& src, int32_t stride) { p = NPUSIM_ASK(T*, StoreAlign, (), postMode, dist, p, src, stride); }
NPUSIM_STORES(StoreAlign) NPUSIM_STORES(DataCopy)

#define NPUSIM_UNALIGNED_STORES(Name, Post) \
  template <NPUSIM_T, NPUSIM_UPDATE, class U> \
  void Name(T*& p, U& src, UnalignReg& ureg, uint32_t count) { \
    p = NPUSIM_ASK(T*, StoreUnAlign, (), postMode, p, src, ureg, count); \
  } \
  template <NPUSIM_T, NPUSIM_UPDATE, class U> \
  void Name(T*& p, U& src, UnalignReg& ureg, AddrReg& areg) { NPUSIM_DO(StoreUnAlign, (), postMode, p, src, ureg, areg); } \
  template <NPUSIM_T, NPUSIM_UPDATE, class U> \
  void Name(T* p, U& src, UnalignReg& ureg) { NPUSIM_DO(StoreUnAlign, (), postMode, p, src, ureg); } \
  template <class T> \
  void Name(T*& p, MaskReg& src, UnalignReg& ureg) { p = NPUSIM_ASK(T*, StoreUnAlign, (), p, src, ureg); } \
  template <class T, NPUSIM_UPDATE> \
  void Post(T*& p, UnalignReg& ureg, int32_t stride) { p = NPUSIM_ASK(T*, StoreUnAlignPost, (), postMode, p, ureg, stride); } \
  template <class T> \
  void Post(T*& p, UnalignReg& ureg, AddrReg& areg) { NPUSIM_DO(StoreUnAlignPost, (), p, ureg, areg); } \
  template <class T> \
  void Post(T* p, UnalignReg& ureg) { NPUSIM_DO(StoreUnAlignPost, (), p, ureg); }
NPUSIM_UNALIGNED_STORES(StoreUnAlign, StoreUnAlignPost) NPUSIM_UNALIGNED_STORES(DataCopyUnAlign, DataCopyUnAlignPost)
template <NPUSIM_T, class U>
void Store(T* p, U& src) { NPUSIM_DO(Store, (), p, src); }
template <NPUSIM_T, class U>
void Store(T* p, U& src, uint32_t count) { NPUSIM_DO(Store, (), p, src, count); }

#define NPUSIM_INDEXED(Gathers, GathersBlocks, Scatters) \
  template <class T0 = DefaultType, class T1, class T2 = DefaultType, class T3, class T4> \
  void Gathers(T3& dst, T1* base, T4& index, MaskReg& mask) { NPUSIM_DO(Gather, (), dst, base, index, mask); } \
  template <NPUSIM_T, class U, class S> \
  void GathersBlocks(U& dst, T* base, S& index, MaskReg& mask) { NPUSIM_DO(GatherB, (), dst, base, index, mask); } \
  template <NPUSIM_TU, class S, class V> \
  void Scatters(T* base, S& src, V& index, MaskReg& mask) { NPUSIM_DO(Scatter, (), base, src, index, mask); }
NPUSIM_INDEXED(Gather, GatherB, Scatter) NPUSIM_INDEXED(DataCopyGather, DataCopyGatherB, DataCopyScatter)
template <NPUSIM_TU, class S, class V>
void Gather(S& dst, S& src, V& index) { NPUSIM_DO(Gather, (), dst, src, index); }

// Arithmetic

#define NPUSIM_UNARY(Name, Mode) \
  template <NPUSIM_T, Mode, class U> \
  void Name(U& dst, U& src, MaskReg& mask) { NPUSIM_DO(Name, (NPUSIM_KEY(mode)), dst, src, mask); }
#define NPUSIM_BINARY_WITH(Name, Mode) \
  template <NPUSIM_T, Mode, class U> \
  void Name(U& dst, U& src0, U& src1, MaskReg& mask) { NPUSIM_DO(Name, (NPUSIM_KEY(mode)), dst, src0, src1, mask); }
#define NPUSIM_BINARY(Name) NPUSIM_BINARY_WITH(Name, NPUSIM_MODE)
#define NPUSIM_SCALAR(Name) \
  template <NPUSIM_T, class U, NPUSIM_MODE, class S> \
  void Name(S& dst, S& src, U scalar, MaskReg& mask) { NPUSIM_DO(Name, (NPUSIM_KEY(mode)), dst, src, scalar, mask); }
#define NPUSIM_SHIFT(Name) \
  template <NPUSIM_TU, NPUSIM_MODE, class S, class V> \
  void Name(S& dst, S& src, V& counts, MaskReg& mask) { NPUSIM_DO(Name, (NPUSIM_KEY(mode)), dst, src, counts, mask); }
#define NPUSIM_CARRY(Name, WithCarryIn) \
  template <NPUSIM_T, class U> \
  void Name(MaskReg& carry, U& dst, U& src0, U& src1, MaskReg& mask) { NPUSIM_DO(Name, (), carry, dst, src0, src1, mask); } \
  template <NPUSIM_T, class U> \
  void WithCarryIn(MaskReg& carry, U& dst, U& src0, U& src1, MaskReg& carryIn, MaskReg& mask) { \
    NPUSIM_DO(WithCarryIn, (), carry, dst, src0, src1, carryIn, mask); \
  }

NPUSIM_UNARY(Abs, NPUSIM_MODE) NPUSIM_UNARY(Neg, NPUSIM_MODE) NPUSIM_UNARY(Not, NPUSIM_MODE) NPUSIM_UNARY(Relu, NPUSIM_MODE)
NPUSIM_UNARY(Exp, NPUSIM_ANY_MODE) NPUSIM_UNARY(Sqrt, NPUSIM_ANY_MODE) NPUSIM_UNARY(Ln, NPUSIM_ANY_MODE)
NPUSIM_UNARY(Log, NPUSIM_ANY_MODE) NPUSIM_BINARY_WITH(Div, NPUSIM_ANY_MODE)
NPUSIM_BINARY(Add) NPUSIM_BINARY(Sub) NPUSIM_BINARY(Mul) NPUSIM_BINARY(Max) NPUSIM_BINARY(Min) NPUSIM_BINARY(Prelu)
NPUSIM_BINARY(And) NPUSIM_BINARY(Or) NPUSIM_BINARY(Xor) NPUSIM_BINARY(AbsSub) NPUSIM_BINARY(FusedAbsSub)
NPUSIM_BINARY(MulAddDst) NPUSIM_BINARY(Mula) NPUSIM_BINARY(MulDstAdd) NPUSIM_BINARY(FusedMulDstAdd)
NPUSIM_SCALAR(Adds) NPUSIM_SCALAR(Muls) NPUSIM_SCALAR(Maxs) NPUSIM_SCALAR(Mins) NPUSIM_SCALAR(Axpy) NPUSIM_SCALAR(LeakyRelu)
NPUSIM_SCALAR(ShiftLefts) NPUSIM_SCALAR(ShiftRights) NPUSIM_SHIFT(ShiftLeft) NPUSIM_SHIFT(ShiftRight)
NPUSIM_CARRY(Add, AddC) NPUSIM_CARRY(Sub, SubC) NPUSIM_CARRY(AddCarryOut, AddCarryOuts) NPUSIM_CARRY(SubCarryOut, SubCarryOuts)

// The magnitude of a complex register.
template <NPUSIM_TU, NPUSIM_MODE, class S, class V, std::enable_if_t<!std::is_same_v<S, V>, int> = 0>
void Abs(S& dst, V& src, MaskReg& mask) { NPUSIM_DO(Abs, (), src, src, mask); }
template <NPUSIM_T, class U>
void Mull(U& low, U& high, U& src0, U& src1, MaskReg& mask) { NPUSIM_DO(Mull, (), low, high, src0, src1, mask); }

#define NPUSIM_COMPARES(Name) \
  template <NPUSIM_T, CMPMODE mode = CMPMODE::EQ, class U, class S> \
  void Name(MaskReg& dst, U& src, S scalar, MaskReg& mask) { NPUSIM_DO(Compares, (NPUSIM_KEY(mode)), dst, src, scalar, mask); }
NPUSIM_COMPARES(Compares) NPUSIM_COMPARES(CompareScalar)
template <NPUSIM_T, CMPMODE mode = CMPMODE::EQ, class U>
void Compare(MaskReg& dst, U& src0, U& src1, MaskReg& mask) { NPUSIM_DO(Compare, (NPUSIM_KEY(mode)), dst, src0, src1, mask); }
template <NPUSIM_T, class U>
void Select(U& dst, U& src0, U& src1, MaskReg& mask) { NPUSIM_DO(Select, (), dst, src0, src1, mask); }

// Casts

template <NPUSIM_TU, const CastTrait& trait = castTrait, class S, class V>
void Cast(S& dst, V& src, MaskReg& mask) { NPUSIM_DO(Cast, (NPUSIM_KEY(trait)), dst, src, mask); }
template <NPUSIM_T, RoundMode roundMode = RoundMode::CAST_NONE, NPUSIM_MODE, class S>
void Truncate(S& dst, S& src, MaskReg& mask) { NPUSIM_DO(Truncate, (NPUSIM_KEY(roundMode), NPUSIM_KEY(mode)), dst, src, mask); }

#define NPUSIM_FUSED(ExpOfDifference, ScaleAndCast) \
  template <NPUSIM_TU, RegLayout layout = RegLayout::ZERO, NPUSIM_MODE, class S, class V> \
  void ExpOfDifference(S& dst, V& src0, V& src1, MaskReg& mask) { \
    NPUSIM_DO(ExpSub, (NPUSIM_KEY(layout), NPUSIM_KEY(mode)), dst, src0, src1, mask); \
  } \
  template <NPUSIM_TU, class Scalar, RegLayout layout = RegLayout::ZERO, class S, class V> \
  void ScaleAndCast(S& dst, V& src, Scalar scalar, MaskReg& mask) { \
    NPUSIM_DO(MulsCast, (NPUSIM_KEY(layout)), dst, src, scalar, mask); \
  }
NPUSIM_FUSED(ExpSub, MulsCast) NPUSIM_FUSED(FusedExpSub, FusedMulsCast)

// Reductions

#define NPUSIM_REDUCE(Name, Python, keywords, ...) \
  template <__VA_ARGS__> void Name(S& dst, const V& src, const MaskReg& mask) { NPUSIM_DO(Python, keywords, dst, src, mask); }
#define NPUSIM_OLD_REDUCE(Name) NPUSIM_REDUCE(Name, Name, (NPUSIM_KEY(mode)), NPUSIM_T, NPUSIM_MODE, class S, class V)
#define NPUSIM_TYPE_AND_MODE (NPUSIM_KEY(type), NPUSIM_KEY(mode))
NPUSIM_REDUCE(Reduce, Reduce, NPUSIM_TYPE_AND_MODE, ReduceType type = ReduceType::SUM, NPUSIM_TU, NPUSIM_MODE, class S, class V)
NPUSIM_REDUCE(ReduceDataBlock, ReduceDataBlock, NPUSIM_TYPE_AND_MODE,
              ReduceType type = ReduceType::SUM, NPUSIM_TU, NPUSIM_MODE, class S, class V)
NPUSIM_REDUCE(ReduceDataBlock, ReduceDataBlock, NPUSIM_TYPE_AND_MODE, ReduceType type, class T, MaskMergeMode mode, class S, class V)
NPUSIM_REDUCE(PairReduceElem, PairReduceElem, NPUSIM_TYPE_AND_MODE,
              PairReduce type = PairReduce::SUM, NPUSIM_T, NPUSIM_MODE, class S, class V)
NPUSIM_REDUCE(ReduceSum, ReduceSum, (NPUSIM_KEY(mode)), NPUSIM_TU, NPUSIM_MODE, class S, class V)
NPUSIM_OLD_REDUCE(ReduceMax) NPUSIM_OLD_REDUCE(ReduceMin) NPUSIM_OLD_REDUCE(PairReduceSum)
NPUSIM_OLD_REDUCE(ReduceSumWithDataBlock) NPUSIM_OLD_REDUCE(ReduceMaxWithDataBlock) NPUSIM_OLD_REDUCE(ReduceMinWithDataBlock)

template <NPUSIM_TU, HistogramsBinType mode, HistogramsType type, class S, class V>
void Histograms(V& dst, S& src, MaskReg& mask) { NPUSIM_DO(Histograms, (), mode, type, dst, src, mask); }

// Filling and rearranging

template <NPUSIM_T, class U, class S>
void Duplicate(S& dst, U scalar) { NPUSIM_DO(Duplicate, (), dst, scalar); }
template <NPUSIM_T, NPUSIM_MODE, class U, class S>
void Duplicate(S& dst, U scalar, MaskReg& mask) { NPUSIM_DO(Duplicate, (NPUSIM_KEY(mode)), dst, scalar, mask); }
template <NPUSIM_T, HighLowPart pos = HighLowPart::LOWEST, NPUSIM_MODE, class S>
void Duplicate(S& dst, S& src, MaskReg& mask) { NPUSIM_DO(Duplicate, (NPUSIM_KEY(pos), NPUSIM_KEY(mode)), dst, src, mask); }
template <NPUSIM_T, IndexOrder order = IndexOrder::INCREASE_ORDER, class U, class S>
void Arange(S& dst, U scalar) { NPUSIM_DO(Arange, (NPUSIM_KEY(order)), dst, scalar); }

#define NPUSIM_REARRANGING(Copies, Squeezes, Counts, Weaves, Resizes) \
  template <NPUSIM_T, class U> \
  void Copies(U& dst, U& src) { NPUSIM_DO(Move, (), dst, src); } \
  template <NPUSIM_T, MaskMergeMode mode = MaskMergeMode::MERGING, class U> \
  void Copies(U& dst, U& src, const MaskReg& mask) { NPUSIM_DO(Move, (NPUSIM_KEY(mode)), dst, src, mask); } \
  template <NPUSIM_T, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, class U> \
  void Squeezes(U& dst, U& src, MaskReg& mask) { NPUSIM_DO(Squeeze, (NPUSIM_KEY(store)), dst, src, mask); } \
  template <NPUSIM_T, class U> \
  void Counts(U& dst, MaskReg& mask) { NPUSIM_DO(Unsqueeze, (), dst, mask); } \
  template <NPUSIM_T, class U> \
  void Weaves(U& dst0, U& dst1, U& src0, U& src1) { NPUSIM_DO(Weaves, (), dst0, dst1, src0, src1); } \
  template <NPUSIM_TU, NPUSIM_PART, class S, class V> \
  void Resizes(S& dst, V& src) { NPUSIM_DO(Resizes, (NPUSIM_KEY(part)), dst, src); }
NPUSIM_REARRANGING(Move, Squeeze, Unsqueeze, Interleave, Pack)
NPUSIM_REARRANGING(Copy, GatherMask, PrefixSum, DeInterleave, UnPack)
// clang-format on

}  // namespace AscendC::Reg
NPUSIM_UNCHECKED_END
