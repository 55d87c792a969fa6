// What the quantiser learns about a model before it changes anything.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "runtime/quantize/samples.h"
#include "runtime/quantize/weights.h"

namespace flatrun::runtime::quantize {

struct Survey {
  Samples samples;  // the calibration data, or else made up
  Trace trace;
  std::vector<Weight> weights;
};

// Throws if the graph can be lowered neither for the data nor for made-up shapes.
Survey survey_model(const Job& job);

// Runs the source on each sample, and shows each watcher its tensor, as float32, whenever that is computed. A tensor
// that only control flow passes on is never shown. Made-up samples that the model refuses are skipped.
using Watchers = std::map<graph::TensorId, std::function<void(const Tensor&)>>;
void watch_activations(const Job& job, const Samples& samples, const Watchers& watchers);

}  // namespace flatrun::runtime::quantize
