#pragma once

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::simd {

// The float32 kernels of every job.
void add_all(KernelTable& table);

}  // namespace flatrun::kernels::cpu::simd
