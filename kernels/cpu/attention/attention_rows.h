// The steps of attention that go row by row.
#pragma once

#include "kernels/cpu/gemm/microkernel.h"

namespace flatrun::kernels::cpu::simd {

// For the best instruction set of this CPU. `count` is that of the keys, and `stride` goes from row to row.
struct AttentionRows {
  static AttentionRows best();

  // scores = scale * query * keys^T + mask, with the keys as they lie.
  void (*score_one)(const float* query, const float* keys, Int count, Int depth, Int stride, const Finish& finish,
                    float* scores);
  // scores = where(seen, scores, hidden_score + mask).
  void (*hide)(float* scores, Int count, const bool* seen, const float* mask, float hidden_score);
  // Replaces each row of scores by a multiple of its softmax, and notes the row's total: 0 if all its scores are -inf.
  void (*weigh)(float* scores, Int rows, Int count, Int stride, float* totals);
  // y = weights * values, with the values as they lie. `used` may be null, and leaves rows out.
  void (*mix_one)(const float* weights, const float* values, const bool* used, Int count, Int depth, Int stride,
                  float* y);
  // Divides each row by its total, and tells whether all of y was finite.
  bool (*normalize)(float* y, Int rows, Int length, Int stride, const float* totals);
};

}  // namespace flatrun::kernels::cpu::simd
