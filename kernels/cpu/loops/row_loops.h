// Elementwise kernels as a walk over rows. The plain and the SIMD ones differ only in the function that does a row.
#pragma once

#include <string>

#include "kernels/kernel.h"
#include "ops/primitives/chain.h"

namespace flatrun::kernels::cpu {

// `y` may be `x`.
using UnaryRow = void (*)(const void* x, void* y, Int count, double alpha, double beta);

// A step is 1, or 0 to repeat an element. `y` may be an operand whose step is 1.
using BinaryRow = void (*)(const void* a, Int a_step, const void* b, Int b_step, void* y, Int count);

Kernel unary_kernel(std::string name, UnaryRow row, const ops::Unary& unary, const Request& request);
Kernel binary_kernel(std::string name, BinaryRow row, const Request& request);

// Takes a stretch of elements through all the links while it is in the first-level cache.
struct RowFinder {
  UnaryRow (*unary)(ops::UnaryOp, DType);
  BinaryRow (*binary)(ops::BinaryOp, DType);
};
Kernel chain_kernel(std::string name, const RowFinder& rows, const ops::Chain& chain, const Request& request);

}  // namespace flatrun::kernels::cpu
