#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::cli {

using Run = std::function<NamedTensors(const NamedTensors&)>;

struct Batching {
  std::int64_t size = 0;  // 0: all at once
  bool may_mix_rows = false;
};

// Splits the inputs along their first axis, and joins the results of `run`, which computes the model's `outputs`. An
// input that has just the first extent that the model declares for it goes whole to every batch. Throws if results are
// seen to depend on which rows share a batch. A terminal shows the progress.
NamedTensors run_in_batches(const Run& run, const NamedTensors& inputs, const Model& model,
                            const std::vector<std::string>& outputs, const Batching& batching);

}  // namespace flatrun::cli
