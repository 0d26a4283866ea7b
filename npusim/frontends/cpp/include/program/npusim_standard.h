// The standard headers that most programs include, precompiled. A file with kernels gets their header too.
#include <algorithm>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#ifdef NPUSIM_KERNEL_CALLS
#include "npusim_kernel.h"
#endif
