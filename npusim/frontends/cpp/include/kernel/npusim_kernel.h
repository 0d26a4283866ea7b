// All of the kernel's side that does not depend on the chip.
#ifndef NPUSIM_KERNEL_H
#define NPUSIM_KERNEL_H

// clang-format off
#include <cassert>
#include <cstdio>
#include <limits>

#include "npusim/channel.h"
#include "npusim_keywords.h"
#include NPUSIM_KERNEL_CALLS
#include "npusim_lists.h"
#include "npusim_std.h"
#include "npusim_scalars.h"
#include "npusim_overloads.h"
#include "npusim_runtime.h"
#include "npusim_resources.h"
#include "npusim_registers.h"
#include "npusim_launch.h"
// clang-format on

#endif
