#pragma once

#include "flatrun/precision.h"

namespace flatrun::kernels::cpu {

// Throws unless this CPU's kernels offer it.
void require_precision(Precision precision);

}  // namespace flatrun::kernels::cpu
