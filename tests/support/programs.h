// Running primitives and programs directly, for tests of kernels and of the optimiser.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ops/expr/expr.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

struct Outcome {
  std::vector<Tensor> results;
  std::vector<std::string> kernels;
  std::size_t arena_bytes = 0;

  // How many of the kernels have this in their name.
  int count(const std::string& part) const;
  // Whether the SIMD kernel for this work, such as "matmul", is among them.
  bool ran_simd(const std::string& work) const;
};

using Formula = std::function<ops::Values(const ops::Values&)>;

// Plans and runs a formula of the inputs, of which those from `first_constant` on are constants. The outputs start
// out poisoned and lie between guard bytes, so a kernel that writes too little or too much fails the test.
Outcome run_formula(const Formula& formula, const std::vector<Tensor>& inputs, const ModelOptions& options,
                    std::size_t first_constant = SIZE_MAX);

// Checks that the optimised run gives the results of the plain one, and returns the optimised one.
Outcome check_against_plain(const Formula& formula, const std::vector<Tensor>& inputs,
                            std::size_t first_constant = SIZE_MAX, double tolerance = 2e-5,
                            Place place = Place::current());

// The same on a chosen number of threads.
Outcome check_on_threads(int threads, const Formula& formula, const std::vector<Tensor>& inputs,
                         std::size_t first_constant = SIZE_MAX, double tolerance = 2e-5,
                         Place place = Place::current());

}  // namespace flatrun::test
