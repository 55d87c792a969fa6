// Expressions that draw random numbers.
#pragma once

#include <optional>

#include "ops/program/program.h"

namespace flatrun::ops {

// Draws float64 if the type asks for that, and otherwise float32.
class Sampler {
 public:
  // Without a seed, it draws from the model's own sequence.
  explicit Sampler(Program& program, std::optional<Int> seed = std::nullopt) : program_(program), seed_(seed) {}

  // For a primitive that draws. With a label, RepeatedKey can find it again.
  Value key(Int label = -1) const;
  // In [0, 1).
  Value uniform(const TensorType& type) const;
  // Of mean 0 and variance 1.
  Value normal(const TensorType& type) const;
  // For each row of `logits`, `count` int64 column numbers, drawn in proportion to exp(logit).
  Value categorical(Value logits, Int count) const;

 private:
  Program& program_;
  std::optional<Int> seed_;
};

}  // namespace flatrun::ops
