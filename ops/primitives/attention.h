#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ops/primitives/primitive.h"

namespace flatrun::ops {

// softmax(where(seen, scale * queries * keys^T, hidden_score) + mask) * where(used^T, values, 0), for each head of each
// sample, in float32, though the keys and values may have 16 bits. The last three inputs are optional, and broadcast to
// [batch, heads, queries, keys]. `seen` and `used` are bool and have the last of those axes in full, and `used` is the
// same for all queries. Only the optimiser makes these.
//
// A kernel need not read a key or value that the masks hide with -inf or the lowest float. So a NaN or infinity there
// may or may not reach the result.
struct Attention {
  static constexpr std::string_view kName = "attention";
  static constexpr bool kAnyDType = true;
  static constexpr Int kMostDepth = 256;
  static constexpr Int kMostGpuDepth = 128;
  enum Input : std::uint8_t { kQueries, kKeys, kValues, kMask, kSeen, kUsed };

  // Which queries get weights of 0 where the softmax gives NaN.
  enum class Zeros : std::uint8_t {
    kNone,
    kWithoutKeys,  // those whose scores are all -inf
    kAll,          // also those with a score of NaN or +inf
  };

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
  Zeros zeros = Zeros::kNone;
  bool heads_inside = false;  // the result is [batch, queries, heads, depth], and not [batch, heads, queries, depth]
  double hidden_score = 0;
  double softcap = 0;         // unless it is 0, each scaled product x becomes softcap * tanh(x)
  std::vector<double> sinks;  // none, or for each head one more score, which is finite and has no value

  // For a query whose exponentials have this total, which is 0 if all its scores are -inf.
  bool gives_zeros(double total) const {
    return zeros == Zeros::kAll ? !(total > 0) : zeros != Zeros::kNone && total == 0;
  }

  // The GPU's kernel has no softcap, sinks or deep heads. It also needs all inputs in float32.
  bool suits_gpu() const;

  Shape scores() const;
  View result() const;
  View mask(const Shape& shape) const;

  TensorType infer(const Types& inputs) const;
};

}  // namespace flatrun::ops
