// What host code can ask about the chip. The figures come from npusim's configs/.
#pragma once

#include <cstdint>
#include <string>

#include "npusim/channel.h"

enum class NpuArch : uint32_t {
  DAV_1001 = 1001,
  DAV_2002 = 2002,
  DAV_2201 = 2201,
  DAV_3002 = 3002,
  DAV_3003 = 3003,
  DAV_3102 = 3102,
  DAV_3113 = 3113,
  DAV_3510 = 3510,
  DAV_5102 = 5102,
  DAV_RESV = 0xFFFF,
};

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

struct PlatFormInfos {
  uint32_t GetCoreNum() const { return vector_cores; }
  uint32_t GetCoreNumByType(const std::string& type) const;
  void GetLocalMemSize(const LocalMemType& type, uint64_t& size) const;

  // The chip's platform file. We have only its architecture, its numbers of cores and its size of UB.
  bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const;
  bool GetPlatformResWithLock(const std::string& section, const std::string& key, std::string& value) const {
    return GetPlatformRes(section, key, value);
  }

  uint32_t arch, vector_cores, cube_cores, system_workspace;
  uint64_t ub_size, ub_capacity, l2_size;
};

}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
enum class SocVersion {
  ASCEND910,
  ASCEND910B,
  ASCEND310P,
  ASCEND310B,
  ASCEND950,
  ASCEND910_95 = ASCEND950,
  ASCEND910_55,
  AS31XM1,
  ASCEND031,
  ASCEND035,
  ASCEND310,
  ASCEND610,
  ASCEND610Lite,
  ASCEND910_93,
  BS9SX1A,
  BS9SX2A,
  HI3796CV300CS,
  HI3796CV300ES,
  MC61AM21A,
  MC62,
  SD3403,
  KIRINX90,
  KIRIN9030,
  MC32DM11A,
  ASCEND350,
  RESERVED_VERSION = 99999,
};

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* chip) : chip_(chip) {}
  uint32_t GetCoreNum() const { return chip_->vector_cores; }
  uint32_t GetCoreNumAiv() const { return chip_->vector_cores; }
  uint32_t GetCoreNumAic() const { return chip_->cube_cores; }
  uint32_t GetCoreNumVector() const { return 0; }
  uint32_t GetLibApiWorkSpaceSize() const { return chip_->system_workspace; }
  uint32_t GetVecRegLen() const { return 256; }
  NpuArch GetCurNpuArch() const { return static_cast<NpuArch>(chip_->arch); }
  SocVersion GetSocVersion() const;
  void GetCoreMemSize(const CoreMemType& type, uint64_t& size) const;
  void ReserveLocalMemory(ReservedSize size) { reserved_ = 8192U << static_cast<int>(size); }
  uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const;
  uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
    return CalcTschNumBlocks(slices, cubes, vectors);
  }
  void ToPython(npusim::Writer& writer) const { writer.Soc(); }

 private:
  fe::PlatFormInfos* chip_;
  uint32_t reserved_ = 0;
};

struct PlatformAscendCManager {
  static PlatformAscendC* GetInstance(const char* soc = nullptr);
};

}  // namespace platform_ascendc
