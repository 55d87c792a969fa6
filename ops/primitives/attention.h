#pragma once

#include <array>
#include <cstdint>

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// softmax(where(seen, scale * queries * keys^T, hidden_score) + mask) * values, for each head of each sample, in
// float32. The last two inputs are optional, and broadcast to [batch, heads, queries, keys]; `seen` is bool, and has
// the last of those axes in full. Only the optimiser makes these.
struct Attention {
  static constexpr std::string_view kName = "attention";
  static constexpr Int kMostDepth = 128;
  enum Input : std::uint8_t { kQueries, kKeys, kValues, kMask, kSeen };

  // Where the elements of [batch, heads, rows, depth] lie in an input, whose own shape does not matter. So heads are
  // split off, and queries, keys and values cut from one product, without a copy. The last stride is 1.
  struct View {
    Shape shape;
    Ints strides;
    Int offset = 0;
    Int group = 1;  // this many neighbouring heads are the same one in memory

    // Where a row starts. Heads are counted through the batch.
    Int row(Int head, Int index) const {
      return offset + head / shape[1] * strides[0] + head % shape[1] / group * strides[1] + index * strides[2];
    }
  };

  std::array<View, 3> views;
  double scale = 1;
  bool zero_for_nan = false;  // a query whose softmax is NaN, as when all its keys are masked out, gives 0
  bool heads_inside = false;  // the result is [batch, queries, heads, depth], and not [batch, heads, queries, depth]
  double hidden_score = 0;

  Shape scores() const;
  View result() const;
  View mask(const Shape& shape) const;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
