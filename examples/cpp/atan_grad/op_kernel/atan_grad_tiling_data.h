#pragma once

#include <cstdint>

struct AtanGradTilingData {
  int64_t totalNum;
  int64_t blockFactor;  // elements a core
  int64_t ubFactor;     // elements a tile
};
