#pragma once

#include "tests/support/tensors.h"

namespace flatrun::test {

// An image classifier from "x", of any batch size, to "y". It has a library routine of each kind, and jobs between.
class Network {
 public:
  static constexpr int kClasses = 50;

  Network();

  Model build(const ModelOptions& options = {.device = "cuda"}) const { return graph_.build(options); }

  // Another one each time.
  Tensor input(std::int64_t batch) { return random_.f32({batch, 8, 8, 4}); }

  Tensor expected(const Tensor& x) const { return plain_.run({{"x", x}}).at("y"); }

  // Runs a new input, and compares the result with the CPU's.
  void check(const Model& model, std::int64_t batch, const RunOptions& options = {}, Place place = Place::current());

 private:
  Random random_{1};
  GraphBuilder graph_;
  Model plain_;
};

}  // namespace flatrun::test
