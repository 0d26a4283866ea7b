// The helpers of hicann/opbase's op_kernel/load_store_utils.h: any element type in UB, float32 lanes in
// registers.
#pragma once

#include "kernel_operator.h"

NPUSIM_UNCHECKED_BEGIN
namespace npusim {

constexpr AscendC::Reg::CastTrait InSlotZero(AscendC::RoundMode mode) {
  using namespace AscendC::Reg;
  const SatMode saturation = mode == AscendC::RoundMode::UNKNOWN ? SatMode::UNKNOWN : SatMode::NO_SAT;
  return {RegLayout::ZERO, saturation, MaskMergeMode::ZEROING, mode};
}

template <class T>
inline constexpr bool kIsNarrowFloat = std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>;

using Floats = AscendC::Reg::RegTensor<float>;
using Words = AscendC::Reg::RegTensor<uint32_t>;
using HalfWords = AscendC::Reg::RegTensor<uint16_t>;

}  // namespace npusim

namespace ops {

using namespace AscendC;

inline constexpr Reg::CastTrait castTraitB162B32 = npusim::InSlotZero(RoundMode::UNKNOWN);
inline constexpr Reg::CastTrait castTraitB322B16 = npusim::InSlotZero(RoundMode::CAST_RINT);
inline constexpr Reg::CastTrait castTraitB322Int32 = npusim::InSlotZero(RoundMode::CAST_TRUNC);
inline constexpr Reg::CastTrait castTraitB322Int16 = castTraitB322Int32;
inline constexpr Reg::CastTrait castTraitB162Int8 = castTraitB322Int32;

template <class T>
void LoadOneTensorForDtypeT(T* from, npusim::Floats& lanes, Reg::MaskReg& mask, uint32_t offset) {
  if constexpr (npusim::kIsNarrowFloat<T>) {
    Reg::RegTensor<T> narrow;
    Reg::LoadAlign<T, Reg::LoadDist::DIST_UNPACK_B16>(narrow, from + offset);
    Reg::Cast<float, T, castTraitB162B32>(lanes, narrow, mask);
  } else {
    Reg::LoadAlign(lanes, reinterpret_cast<float*>(from) + offset);
  }
}

template <class T>
void LoadTwoTensorForDtypeT(T* from0, T* from1, npusim::Floats& lanes0, npusim::Floats& lanes1,
                            Reg::MaskReg& mask0, Reg::MaskReg& mask1, uint32_t offset0, uint32_t offset1) {
  LoadOneTensorForDtypeT(from0, lanes0, mask0, offset0);
  LoadOneTensorForDtypeT(from1, lanes1, mask1, offset1);
}

// A float type rounds to the nearest, and an integer type towards zero; one of 8 bits goes through half.
template <class T>
void StoreOneTensorForDtypeT(T* to, npusim::Floats& lanes, Reg::MaskReg& mask, uint32_t offset) {
  using Dist = Reg::StoreDist;
  Reg::RegTensor<T> converted;
  if constexpr (npusim::kIsNarrowFloat<T>) {
    Reg::Cast<T, float, castTraitB322B16>(converted, lanes, mask);
  } else if constexpr (std::is_same_v<T, int16_t> || std::is_same_v<T, int32_t>) {
    Reg::Cast<T, float, castTraitB322Int32>(converted, lanes, mask);
  } else if constexpr (std::is_same_v<T, int8_t> || std::is_same_v<T, uint8_t>) {
    Reg::RegTensor<half> between;
    Reg::Cast<half, float, castTraitB322Int16>(between, lanes, mask);
    Reg::Cast<T, half, castTraitB162Int8>(converted, between, mask);
  } else {
    Reg::StoreAlign(reinterpret_cast<float*>(to) + offset, lanes, mask);
    return;
  }
  constexpr Dist kDist = sizeof(T) == 1   ? Dist::DIST_PACK4_B32
                         : sizeof(T) == 2 ? Dist::DIST_PACK_B32
                                          : Dist::DIST_NORM;
  Reg::StoreAlign<T, kDist>(to + offset, converted, mask);
}

template <class T>
void LoadUnAlignOneTensor(T*& from, npusim::Floats& lanes, Reg::UnalignReg& carried, Reg::MaskReg& mask,
                          uint32_t count) {
  if constexpr (npusim::kIsNarrowFloat<T>) {
    Reg::RegTensor<T> narrow;
    Reg::LoadUnAlign(narrow, carried, from, count);
    Reg::UnPack(reinterpret_cast<npusim::Words&>(narrow), reinterpret_cast<npusim::HalfWords&>(narrow));
    Reg::Cast<float, T, castTraitB162B32>(lanes, narrow, mask);
  } else {
    Reg::LoadUnAlign(lanes, carried, from, count);
  }
}

template <class T>
void StoreUnAlignOneTensor(T*& to, npusim::Floats& lanes, Reg::UnalignReg& carried, Reg::MaskReg& mask,
                           uint32_t count) {
  if constexpr (npusim::kIsNarrowFloat<T>) {
    Reg::RegTensor<T> narrow;
    Reg::Cast<T, float, castTraitB322B16>(narrow, lanes, mask);
    Reg::Pack(reinterpret_cast<npusim::HalfWords&>(narrow), reinterpret_cast<npusim::Words&>(narrow));
    Reg::StoreUnAlign(to, narrow, carried, count);
  } else {
    Reg::StoreUnAlign(to, lanes, carried, count);
  }
}

}  // namespace ops
NPUSIM_UNCHECKED_END
