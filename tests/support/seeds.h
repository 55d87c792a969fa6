// The tests know valid arguments for every op, so their graphs are where the fuzzer starts.
#pragma once

#include <string>
#include <vector>

#include "flatrun/flatrun.h"

namespace flatrun::test {

// If FUZZ_SEEDS names a folder, leaves the model there, with these inputs as its defaults.
void leave_seed(const Model& model, const NamedTensors& inputs);

// flatrun::evaluate, which also leaves a seed. As an object it hides that function from the tests.
struct Evaluator {
  std::vector<Tensor> operator()(const std::string& op, const std::vector<Tensor>& inputs,
                                 const OpArguments& arguments = {}) const;
};
inline constexpr Evaluator evaluate;  // NOLINT(readability-identifier-naming)

}  // namespace flatrun::test
