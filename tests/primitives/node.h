// Running one kernel on a case.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kernels/gpu/accelerator.h"
#include "kernels/gpu/stream.h"
#include "kernels/kernel.h"
#include "tests/primitives/case.h"

namespace flatrun::test {

struct Gpu {
  explicit Gpu(Precision precision) : accelerator(0, precision, MemoryBudget()), stream(accelerator.device()) {}

  kernels::gpu::Accelerator accelerator;
  kernels::gpu::Stream stream;
};

// Where and how a kernel runs.
struct Setup {
  int threads = 1;
  Gpu* gpu = nullptr;
  std::byte unwritten{0xF7};  // what the outputs start as: a huge negative float, and no bool
};

// What a kernel or a reference gave: outputs, or the message of an error.
struct Result {
  std::string source;
  Tensors outputs;
  std::string error;
};

// A case with its inputs filled.
class Node {
 public:
  explicit Node(const Case& test);
  Node(const Case& test, Tensors inputs);

  const Tensors& inputs() const { return inputs_; }

  kernels::Request request(const Setup& setup);

  // Checks that the kernel writes only to its outputs and scratch, and gives the same result over each input that it
  // says it can overwrite.
  Result run(const kernels::Kernel& kernel, const Setup& setup) const;

  Result run_plain(const Setup& setup);

 private:
  Result run_once(const kernels::Kernel& kernel, const Setup& setup, int overwritten) const;

  ops::Primitive primitive_;
  Tensors inputs_;
  ops::Types input_types_;
  ops::Types output_types_;
  std::vector<ops::ConstantPtr> constants_;
  kernels::WeightCache weights_{MemoryBudget()};
};

}  // namespace flatrun::test
