// The quantiser. It lowers a graph to find its weights (survey.h), measures what they multiply, and replaces each by a
// node of the same name that dequantises a narrower one (recipes.h). Every other node stays as it is.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "runtime/quantize/job.h"
#include "runtime/quantize/samples.h"

namespace flatrun::runtime::quantize {

struct Quantized {
  graph::Graph graph;
  std::vector<WeightReport> weights;
  Samples samples;
};

// Throws if no weight can be made narrower.
Quantized quantize_graph(const Job& job);

// Fills in the times and the errors.
void compare_with_source(const Job& job, const Run& quantized, const Samples& samples, QuantizeReport& report);

}  // namespace flatrun::runtime::quantize
