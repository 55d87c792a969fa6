#pragma once

#include "ops/primitives/reduction.h"

namespace flatrun::kernels::cpu::plain {

// In double, for a row that is beyond a tuned kernel's range.
void normalize_row(const float* x, const float* scale, const float* shift, float* y, Int count,
                   const ops::LayerNorm& norm);

}  // namespace flatrun::kernels::cpu::plain
