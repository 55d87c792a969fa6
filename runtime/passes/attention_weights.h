// The spellings of attention's weights, from the product of the queries and keys to the softmax.
#pragma once

#include <optional>
#include <vector>

#include "ops/primitives/attention.h"
#include "ops/program/program.h"

namespace flatrun::runtime::passes {

// Exporters fold the batch into the heads and back, which leaves each matrix as it is.
ops::Value before_regrouping(ops::Value x);

// where(seen, product, hidden_score) + mask. Both `seen` and `mask` may be absent.
struct AttentionScores {
  ops::Value product;
  Shape shape;  // that the two masks broadcast to
  ops::Value mask;
  ops::Value seen;
  double hidden_score = 0;
  double softcap = 0;  // if not 0, the product has a tanh for its activation, and is then multiplied by this
};
std::optional<AttentionScores> find_attention_scores(ops::Value logits);

// A softmax along the last axis, perhaps with zeros in the place of its NaNs, or with sinks.
struct AttentionWeights {
  ops::Value logits;
  ops::Attention::Zeros zeros = ops::Attention::Zeros::kNone;
  std::vector<double> sinks;
};
std::optional<AttentionWeights> find_attention_weights(ops::Value y);

}  // namespace flatrun::runtime::passes
