// The library's host helpers, such as GetSinMaxMinTmpSize. They are generated, and call the Python ones.
#pragma once

#include "npusim/host_calls.h"
#include "register/tilingdata_base.h"
