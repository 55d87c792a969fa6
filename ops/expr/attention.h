// The steps of attention, written in the form that the optimiser fuses into one kernel. Heads are [batch, heads, rows,
// depth], and scores are [batch, heads, queries, keys].
#pragma once

#include "ops/expr/widening.h"
#include "ops/program/program.h"

namespace flatrun::ops {

// From and to [batch, rows, heads * depth].
Value split_heads(Value tokens, Int heads);
Value join_heads(Value heads);

// The rows of `past`, if it is there, and then those of `heads`.
Value after_past(Value past, Value heads);

// A scale of 0 stands for 1 / sqrt(depth). Neighbouring heads of the queries share their keys, if those have fewer.
Value attention_scores(Value queries, Value keys, double scale);
// The bias may be absent.
Value add_to_scores(Value scores, Value bias);
// -inf where `seen` is false.
Value hide_scores(Value scores, Value seen);
// bool [queries, keys]: query i sees the keys up to past + i.
Value causal_mask(Value scores, Int past);
// cap * tanh(scores / cap), unless the cap is 0.
Value cap_scores(Value scores, double cap);
// The softmax along the keys, but 0 for a query whose scores are all -inf.
Value weights_or_zeros(Value scores);
// The values with zeros for the keys that are not used, so that what a cache holds there cannot matter. `used` is bool
// [batch, 1, 1, keys].
Value used_rows(Value values, Value used);
// The sums of the values under the weights. Heads are shared as for the keys.
Value mix_values(Value weights, Value values);

// Rotary position embedding, of heads or of tokens [batch, rows, heads * depth]. `cos` and `sin` are [batch, rows,
// pairs], and elements past those pairs stay. A pair is two neighbours, or else one element from each half.
struct Rotation {
  Value cos;
  Value sin;
  bool interleaved = false;
};
// For the positions [batch, rows], from a rotation with a row for each position.
Rotation at_positions(const Rotation& tables, Value positions);
// The first columns of the cosines and sines, which turn this many elements.
Rotation narrowed(const Rotation& rotation, Int turning);
Value rotate_heads(Value heads, const Rotation& rotation);
Value rotate_tokens(Value tokens, Int heads, const Rotation& rotation);

}  // namespace flatrun::ops
