#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::cli {

using Run = std::function<NamedTensors(const NamedTensors&)>;

// Splits the inputs along their first axis, and joins the results. An input that has just the first extent that the
// model declares for it goes whole to every batch. A terminal shows the progress.
NamedTensors run_in_batches(const Run& run, const NamedTensors& inputs, const std::vector<TensorInfo>& declared,
                            std::int64_t batch_size);

}  // namespace flatrun::cli
