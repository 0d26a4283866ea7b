// The operator repositories' short questions about the chip.
#pragma once

#include <cstdint>

#include "npusim_host/log.h"
#include "npusim_host/platform.h"

namespace Ops::Base {

template <typename Context>
uint32_t GetAivCoreNum(const Context* context) {
  return context->GetPlatformInfo()->vector_cores;
}
template <typename Context>
uint32_t GetAicCoreNum(const Context* context) {
  return context->GetPlatformInfo()->cube_cores;
}
template <typename Context>
uint32_t GetUbSize(const Context* context) {
  return static_cast<uint32_t>(context->GetPlatformInfo()->ub_size);
}
template <typename Context>
uint32_t GetWorkspaceSize(const Context* context) {
  return context->GetPlatformInfo()->system_workspace;
}

// The vendor's header gives these for every chip.
inline uint32_t GetUbBlockSize(const void* /*context*/) { return 32; }
inline uint32_t GetVRegSize(const void* /*context*/) { return 256; }
inline uint32_t GetCacheLineSize(const void* /*context*/) { return 256; }
inline uint32_t GetSectorCacheLineSize(const void* /*context*/) { return 128; }
inline uint32_t GetNddmaDcacheSize(const void* /*context*/) { return 8192; }
inline uint32_t GetSimtMaxThreadNum(const void* /*context*/) { return 2048; }
inline uint32_t GetSimtMaxDCacheSize(const void* /*context*/) { return 131072; }

}  // namespace Ops::Base
