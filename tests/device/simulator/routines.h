// What cuBLASLt and cuDNN are documented to compute, written from the definitions.
#pragma once

#include "kernels/gpu/launch.h"
#include "kernels/gpu/routines.h"

namespace flatrun::test::simulator {

void compute(const kernels::gpu::Gemm& gemm, const kernels::gpu::Operands& data);
void compute(const kernels::gpu::Convolution& convolution, const kernels::gpu::Operands& data);
void compute(const kernels::gpu::Pooling& pooling, const kernels::gpu::Operands& data);

}  // namespace flatrun::test::simulator
