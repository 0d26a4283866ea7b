// ElewiseTiling, which register-level operators borrow from the atvoss templates. The rest of those is not
// modelled. The rules are those of hicann/opbase, src/op_common/atvoss/elewise/.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "npusim_host/log.h"
#include "npusim_host/toolkit.h"

namespace optiling {}

namespace Ops::Base {

using namespace optiling;

constexpr uint64_t OP_KEY_OFFSET = 100000000000000;
constexpr int64_t BITS_NUM = 8;

enum class BITS_SIZE { BITS1_SIZE = 1, BITS8_SIZE = 8, BITS16_SIZE = 16, BITS32_SIZE = 32, BITS64_SIZE = 64 };

struct ComputeParams {
  int64_t maxDtypeBits, minDtypeBits;
  std::vector<int64_t> extraSize, bufferDivisor;
};

struct ElewiseTilingParams {
  int64_t coreNum;
  gert::Shape shape;
  int64_t ubSize;
  std::map<uint64_t, ComputeParams> computeMap;
};

struct ElewiseCompileInfo {
  uint64_t coreNum = 0, ubSize = 0;
};

struct ElewiseTilingData {
  uint64_t innerKey;
  int64_t dim0, ubFormer, blockFormer, blockNum, coreNum;
  int64_t ubLoopOfFormerBlock, ubLoopOfTailBlock, ubTailOfFormerBlock, ubTailOfTailBlock, elemNum;
};

// A core gets at least 4 KiB, in multiples of 512 elements. A tile is as many whole registers as fit UB.
inline ge::graphStatus ElewiseTiling(const ElewiseTilingParams& given, ElewiseTilingData& data) {
  const auto found = given.computeMap.find(0);
  const int64_t total = given.shape.GetShapeSize();
  if (total == 0 || found == given.computeMap.end() || given.coreNum == 0) {
    OP_LOGE("ElewiseTiling", "ElewiseTiling needs at least one element, one core and the compute key 0");
    return ge::GRAPH_FAILED;
  }
  const ComputeParams& compute = found->second;
  const int64_t lanes = 256 * BITS_NUM / compute.minDtypeBits;
  const int64_t tile =
      (given.ubSize - compute.extraSize[0]) * BITS_NUM / compute.bufferDivisor[0] / lanes * lanes;
  if (tile <= 0) {
    OP_LOGE("ElewiseTiling", "UB is too small for one register of each buffer");
    return ge::GRAPH_FAILED;
  }
  const auto parts = [](int64_t whole, int64_t part) { return (whole + part - 1) / part; };
  const int64_t cores = std::min(parts(total * compute.minDtypeBits, 4096 * BITS_NUM), given.coreNum);
  const int64_t share = parts(parts(total, cores), 512) * 512;
  const int64_t last_share = ((total - 1) % share) + 1;
  data = {100,
          total,
          tile,
          share,
          parts(total, share),
          cores,
          parts(share, tile),
          parts(last_share, tile),
          ((share - 1) % tile) + 1,
          ((last_share - 1) % tile) + 1,
          tile};
  return ge::GRAPH_SUCCESS;
}

// One element goes with any shape.
inline bool IsSameElewiseShape(const gert::Shape& first, const gert::Shape& second) {
  return first.GetShapeSize() == 1 || second.GetShapeSize() == 1 || first == second;
}

}  // namespace Ops::Base
