// The steps of attention between its two products. The softmax is online: a query takes its keys a stretch at a time.
#pragma once

#include <limits>
#include <span>

#include "kernels/cpu/gemm/partition.h"

namespace flatrun::kernels::cpu::simd {

// One query of one head, and how far it has come.
struct Query {
  const float* elements = nullptr;
  const float* mask = nullptr;  // its row of each mask, or null
  const bool* seen = nullptr;
  float* sums = nullptr;  // of the values, under weights that are a multiple of exp(score - peak)
  float sink = -std::numeric_limits<float>::infinity();

  float peak = std::numeric_limits<float>::lowest();  // finite, so that scores of -inf make no NaN
  float total = 0;                                    // of the weights
  Int keys_taken = 0;
};

// What all queries have in common.
struct Scoring {
  // A key is hidden if its masks alone come to this or less, as the lowest float32 and bfloat16 do.
  static constexpr float kHidden = -0x1p127F;

  float softcap = 0;
  float hidden_score = 0;
  Int mask_step = 0;
  Int value_depth = 0;
};

// A row for each query, with a column for each key of a stretch.
struct ScoreRows {
  // Rows are written in whole vectors, so each has this much room after its last key.
  static constexpr Int kSpare = 16;

  float* start;
  Int stride;

  float* row(Int index) const { return start + index * stride; }
};

// For the best instruction set of this CPU.
struct SoftmaxSteps {
  static SoftmaxSteps best();

  // From the first key that any query sees to the last, or all `count` if a query sees none.
  Range (*visible_keys)(std::span<const Query>, const Scoring&, Int count);
  // Turns scaled products into weights, and lowers the sums so far to suit a new peak.
  void (*weigh)(std::span<Query>, const Scoring&, Range keys, ScoreRows);
  // Takes in what the same query has made of other keys.
  void (*merge)(Query&, const Query& other, Int depth);
  // Divides the sums by their totals, and tells whether all are finite.
  bool (*normalize)(std::span<const Query>, Int depth);
};

}  // namespace flatrun::kernels::cpu::simd
