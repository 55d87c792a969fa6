// 8-bit kernels on Highway. They are apart from the float32 ones because they need one more instruction set: AVX-512
// with VNNI.
#pragma once

#include <string>
#include <string_view>

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::quantized {

void add_conversions(KernelTable& table);
void add_product(KernelTable& table);

// "simd:AVX3_DL:quantize".
std::string kernel_name(std::string_view work);

}  // namespace flatrun::kernels::cpu::quantized
