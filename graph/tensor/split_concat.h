// Splitting and joining tensors outside a plan: lists, and batches of requests or rows. An axis may count from the end.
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

// Shares the elements of `count` rows, which lie along axis 0.
Tensor view_rows(const Tensor& whole, Int first, Int count);

// Copies `rows` into `whole`, from its row `first` on. For joining parts that do not all exist at once.
void write_rows(const Tensor& rows, Tensor& whole, Int first);

}  // namespace flatrun
