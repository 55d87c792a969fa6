#pragma once

#include <functional>

#include "kernels/gpu/launch.h"

namespace flatrun::test::simulator {

// Copies the job, as a launch does, and returns a function that runs it on the CPU.
std::function<void()> bind_job(int kind, const void* job, const kernels::gpu::Grid& grid,
                               const kernels::gpu::Operands& operands);

}  // namespace flatrun::test::simulator
