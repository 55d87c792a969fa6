// float32 kernels on Highway. Each file is compiled once for every instruction set, and the best that the CPU has is
// chosen when a kernel is made.
#pragma once

#include <string>
#include <string_view>

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::simd {

// "simd:AVX2:softmax".
std::string kernel_name(std::string_view work);

}  // namespace flatrun::kernels::cpu::simd
