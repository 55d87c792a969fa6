#pragma once

#include <cuda_runtime_api.h>

#include "kernels/gpu/launch.h"

namespace flatrun::kernels::cuda {

// As gpu::Queue::launch.
cudaError_t launch_job(int kind, const void* job, const gpu::Grid& grid, const gpu::Operands& operands,
                       cudaStream_t stream);

// Lets the jobs that need it have more shared memory than the default, on the current device. It also fails if this
// library has no code that the device can run.
cudaError_t set_up_jobs();

}  // namespace flatrun::kernels::cuda
