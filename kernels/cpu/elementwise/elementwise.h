#pragma once

#include "kernels/cpu/loops/row_loops.h"

namespace flatrun::kernels::cpu::simd {

// The vector form of a function if it has one, else the plain one.
UnaryRow best_unary_row(ops::UnaryOp op, DType dtype);

}  // namespace flatrun::kernels::cpu::simd
