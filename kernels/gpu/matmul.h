#pragma once

#include <optional>

#include "kernels/kernel.h"
#include "ops/primitives/layers.h"

namespace flatrun::kernels::gpu {

std::optional<Kernel> library_matmul(const ops::MatMul& primitive, const Request& request);

}  // namespace flatrun::kernels::gpu
