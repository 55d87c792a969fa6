#pragma once

#include <vector>

#include "graph/tensor/memory_budget.h"
#include "kernels/kernel.h"

namespace flatrun::kernels::cpu {

// One simple kernel for each primitive, which covers every case.
const KernelTable& plain_kernels();

// oneDNN's and the SIMD kernels, with the plain ones behind them.
const KernelTable& tuned_kernels();

// Makes a kernel and runs it once.
std::vector<Tensor> evaluate(const KernelTable& table, const ops::Primitive& primitive,
                             const std::vector<Tensor>& inputs, const MemoryBudget& memory, ThreadPool& threads);

}  // namespace flatrun::kernels::cpu
