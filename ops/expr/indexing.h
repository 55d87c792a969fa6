// Gather and scatter. Indices may have any integer dtype.
#pragma once

#include <optional>

#include "ops/primitives/indexing.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// As int64.
Value as_indices(Value indices);

Value gather(Value x, Value indices, Int axis, Negatives negatives = Negatives::kFail);

// The last axis of `coordinates` addresses the axes of x after the first `batch_axes`, which the two share.
Value gather_nd(Value x, Value coordinates, Int batch_axes = 0, Negatives negatives = Negatives::kFail);

// For each element of `indices`, the element of x at the same place but for `axis`.
Value gather_elements(Value x, Value indices, Int axis, Negatives negatives = Negatives::kFail);

// The inverses: x with the addressed parts replaced by the updates or, given `combine`, joined to them, in order.
Value scatter_nd(Value x, Value coordinates, Value updates, std::optional<BinaryOp> combine = std::nullopt,
                 Negatives negatives = Negatives::kFail);
Value scatter_elements(Value x, Value indices, Value updates, Int axis, std::optional<BinaryOp> combine = std::nullopt,
                       Negatives negatives = Negatives::kFail);

// int64 0, 1, ..., count - 1.
Value iota(Program& program, Int count);

}  // namespace flatrun::ops
