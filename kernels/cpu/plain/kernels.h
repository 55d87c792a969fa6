#pragma once

#include "kernels/cpu/loops/row_loops.h"
#include "kernels/kernel.h"

namespace flatrun::kernels::cpu::plain {

void add_all(KernelTable& table);

// For kernels that apply an elementwise op as a part of their work.
UnaryRow unary_row(ops::UnaryOp op, DType dtype);
BinaryRow binary_row(ops::BinaryOp op, DType dtype);

}  // namespace flatrun::kernels::cpu::plain
