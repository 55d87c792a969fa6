// Gather and scatter. Indices are int64, and one that is out of range fails the run.
#pragma once

#include <cstdint>

#include "ops/primitives/elementwise.h"
#include "ops/primitives/primitive.h"

namespace flatrun::ops {

enum class Negatives : std::uint8_t { kFail, kWrap };

// Inputs: x, indices. The shape of the indices takes the place of `axis`.
struct Gather {
  static constexpr std::string_view kName = "gather";
  static constexpr bool kAnyDType = true;
  Int axis = 0;
  Negatives negatives = Negatives::kFail;

  TensorType infer(const Types& inputs) const;
};

// Turns coordinates into `extents`, which lie along the last axis, into row-major positions.
struct LinearIndex {
  static constexpr std::string_view kName = "linear_index";
  Shape extents;
  Negatives negatives = Negatives::kFail;

  TensorType infer(const Types& inputs) const;
};

// Inputs: x [rows, ...], indices [n], updates [n, ...]. The result is x with each update, in order, replacing its row
// or, if `combines`, joined to it by `op`.
struct Scatter {
  static constexpr std::string_view kName = "scatter";
  bool combines = false;
  BinaryOp op = BinaryOp::kAdd;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
