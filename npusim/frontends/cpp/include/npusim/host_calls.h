// The helpers that tiling code calls, such as GetSinMaxMinTmpSize, and their structs. They are generated from
// npusim.ascendc, and `guard.host_flags()` names the file.
#pragma once

#include "npusim/channel.h"
#include NPUSIM_HOST_CALLS
