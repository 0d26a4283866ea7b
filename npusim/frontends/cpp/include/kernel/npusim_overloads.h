// Overloads that the generated declarations cannot tell apart, as those take arguments of any type.
#pragma once

namespace AscendC {

// The count form of the basic Exp has no isSetMask. So Exp<float, false>(dst, src, count) is the library's
// Exp, and `false` is its level.
template <class T, uint8_t taylorExpandLevel, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t calCount) {
  npusim::Call(
      "Exp", NPUSIM_CALLER,
      {npusim::Named("taylorExpandLevel"), taylorExpandLevel, npusim::Named("isReuseSource"), isReuseSource},
      {dst, src, calCount});
}

}  // namespace AscendC
