#pragma once

#include "kernels/kernel.h"
#include "ops/primitives/instance_norm.h"

namespace flatrun::kernels::cpu::plain {

// In double. The tuned kernel calls it for an image that is beyond its range.
Kernel instance_norm(const ops::InstanceNorm& primitive, const Request& request);

}  // namespace flatrun::kernels::cpu::plain
