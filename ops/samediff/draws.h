// What the named and the numbered random ops share.
#pragma once

#include "ops/expr/sampling.h"
#include "ops/primitives/distributions.h"
#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {

// For an op whose integer argument 0 is a seed, where 0 stands for none.
inline Sampler seeded_sampler(const Call& op) {
  const Int seed = op.int_arg(0, 0);
  return seed == 0 ? Sampler(op.program()) : Sampler(op.program(), seed);
}

// A new one for each time that a dropout op runs. Its gradient op finds it under the op's result.
inline Value dropout_key(const Call& op) {
  return seeded_sampler(op).key(op.node().outputs.empty() ? graph::kNone : op.node().outputs[0]);
}

// True with the probability.
inline Value dropout_mask(Value key, const Shape& shape, double probability) {
  return emit(Uniform{{DType::kFloat32, shape}}, {key}) < probability;
}

}  // namespace flatrun::ops::samediff
