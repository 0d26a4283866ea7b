// What every host file sees, precompiled: the toolkit's own classes, and the standard headers that they
// bring.
#pragma once

#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "npusim_host/registry.h"
#include "npusim_host/securec.h"

// Host code may name these in a using-directive alone.
namespace AscendC {}
namespace optiling {}
namespace Ops::Base {}

#define NPUSIM_HOST 1
