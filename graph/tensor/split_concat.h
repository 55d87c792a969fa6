// Cutting and joining the elements of lists and sequences, whose number no plan knows. An axis may count from the end.
#pragma once

#include <span>
#include <vector>

#include "graph/tensor/memory_budget.h"
#include "graph/tensor/shape.h"

namespace flatrun {

// What the lengths leave over is dropped. Pieces may be views of `whole`.
std::vector<Tensor> split(const Tensor& whole, Int axis, const Ints& lengths, const MemoryBudget& memory);

// The last piece may be shorter.
std::vector<Tensor> split_evenly(const Tensor& whole, Int axis, Int length, const MemoryBudget& memory);

std::vector<Tensor> unstack(const Tensor& whole, Int axis, const MemoryBudget& memory);

Tensor concat(std::span<const Tensor> parts, Int axis, const MemoryBudget& memory);
Tensor stack(std::span<const Tensor> parts, Int axis, const MemoryBudget& memory);

}  // namespace flatrun
