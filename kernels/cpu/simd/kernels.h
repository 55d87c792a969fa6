// float32 kernels on Highway. Each file is compiled once for every instruction set, and the best that the CPU has is
// chosen when a kernel is made.
#pragma once

#include <string>
#include <string_view>

#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::simd {

// How many lines a kernel takes together when it works along an axis other than the last.
inline constexpr Int kMostColumns = 512;

void add_attention(KernelTable& table);
void add_convolution(KernelTable& table);
void add_depthwise(KernelTable& table);
void add_elementwise(KernelTable& table);
void add_matmul(KernelTable& table);
void add_normalization(KernelTable& table);
void add_pooling(KernelTable& table);
void add_recurrent(KernelTable& table);
void add_reduction(KernelTable& table);
void add_separable(KernelTable& table);
void add_svd(KernelTable& table);
void add_transpose(KernelTable& table);
void add_winograd(KernelTable& table);

inline void add_all(KernelTable& table) {
  add_attention(table);
  // In order of preference.
  add_depthwise(table);
  add_winograd(table);
  add_convolution(table);
  add_elementwise(table);
  add_matmul(table);
  add_normalization(table);
  add_pooling(table);
  add_recurrent(table);
  add_reduction(table);
  add_separable(table);
  add_svd(table);
  add_transpose(table);
}

// "simd:AVX2:softmax".
std::string kernel_name(std::string_view work);

}  // namespace flatrun::kernels::cpu::simd
