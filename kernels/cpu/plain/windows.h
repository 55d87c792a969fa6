// For tuned kernels that meet data which they would get wrong.
#pragma once

#include "kernels/kernel.h"
#include "ops/primitives/layers.h"

namespace flatrun::kernels::cpu::plain {

Kernel conv(const ops::Conv& primitive, const Request& request);
Kernel pool(const ops::Pool& primitive, const Request& request);

}  // namespace flatrun::kernels::cpu::plain
