#pragma once

#include <string>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::cli {

// As Model::run, but it fails at the first node that makes a NaN. An infinity fails only if it reaches an output,
// since masks have them on purpose.
NamedTensors run_checking_numerics(const Model& model, const NamedTensors& inputs,
                                   const std::vector<std::string>& outputs, RunOptions options);

}  // namespace flatrun::cli
