// The steps of attention that read keys and values as they lie, in 32 or 16 bits.
#pragma once

#include <span>

#include "flatrun/tensor.h"
#include "kernels/cpu/attention/softmax_steps.h"

namespace flatrun::kernels::cpu::simd {

// One head's keys, or its values.
struct CacheRows {
  const void* input;
  Int offset;
  Int stride;
  Int depth;

  template <class Element>
  const Element* row(Int key) const {
    return static_cast<const Element*>(input) + offset + key * stride;
  }
};

// For the best instruction set of this CPU. A row comes from memory once, however many queries there are.
struct CacheSteps {
  static CacheSteps best(DType dtype);

  // scores = scale * queries * keys^T.
  void (*score)(std::span<const Query>, const CacheRows&, Range keys, float scale, ScoreRows scores);
  // sums += weights * values.
  void (*mix)(std::span<const Query>, const CacheRows&, Range keys, ScoreRows weights);
  // Copies rows as float32. Null if they are that already.
  void (*widen)(const CacheRows&, Range keys, float* to);
};

}  // namespace flatrun::kernels::cpu::simd
