#pragma once

#include "kernels/gpu/call.h"
#include "kernels/strided_copy.h"

namespace flatrun::kernels::gpu {

// Operands: the target, the source.
Call copy_call(DType dtype, PlacedCopy copy);

}  // namespace flatrun::kernels::gpu
