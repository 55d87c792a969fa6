// Which kernel computes an instruction, and on which side.
#pragma once

#include "kernels/kernel.h"
#include "ops/program/program.h"
#include "runtime/plan/backend.h"
#include "runtime/plan/plan.h"

namespace flatrun::runtime {

struct KernelChoice {
  kernels::Kernel kernel;
  Side side;
};

// The host takes what the device declines. `result_stride` is as in kernels::Request.
KernelChoice choose_kernel(const ops::Instruction& instruction, Side preferred, const Backend& backend,
                           Int result_stride = 0);

// Copies a value from one side to the other, or within one.
kernels::Kernel copy_kernel(ops::Value value, Side from, Side to, const Backend& backend);

}  // namespace flatrun::runtime
