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
// input whose first dimension is the declared one goes whole to every batch. Unless mixing is allowed, or the model
// declares this batch size, the graph must prove that rows are independent; otherwise all rows run at once, with a
// warning. A terminal shows the progress.
NamedTensors run_in_batches(const Run& run, const NamedTensors& inputs, const Model& model,
                            const std::vector<std::string>& outputs, const Batching& batching);

}  // namespace flatrun::cli
