// Top-k, unique and bucketize.
#pragma once

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// The k largest along the last axis, and their int64 positions. NaN is above all numbers, and of equal elements the
// earlier one ranks higher. They come best first if `sorted`, and otherwise in their order in the input.
struct TopK {
  static constexpr std::string_view kName = "top_k";
  Int k = 1;
  bool sorted = true;

  Types infer(const Types& inputs) const;
};

// Groups the equal elements of a vector, numbering the groups by first appearance. Each NaN is a group of its own.
// The int64 results: where each group starts, padded with 0 to the vector's length; each element's group; their count.
struct Unique {
  static constexpr std::string_view kName = "unique";

  static Types infer(const Types& inputs);
};

// Inputs: an ascending vector of boundaries and x, both float64. For each element, how many boundaries are at most it.
struct Bucketize {
  static constexpr std::string_view kName = "bucketize";

  static TensorType infer(const Types& inputs);
};

}  // namespace flatrun::ops
