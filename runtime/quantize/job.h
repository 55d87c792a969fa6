// What every step of quantising works with.
#pragma once

#include <functional>
#include <string_view>

#include "flatrun/error.h"
#include "flatrun/model.h"
#include "flatrun/quantize.h"
#include "graph/base/interruption.h"
#include "runtime/plan/backend.h"
#include "runtime/schedule/bound_graph.h"

namespace flatrun::runtime::quantize {

// Computes a model's outputs.
using Run = std::function<NamedTensors(const NamedTensors& inputs, const RunOptions& options)>;

struct Job {
  const graph::Graph& graph() const { return source.source(); }
  kernels::ThreadPool& threads() const { return *backend.threads; }
  bool has_data() const { return !options.calibration.empty(); }

  // Also where the job can be interrupted.
  void show_progress(std::string_view step, std::size_t done, std::size_t total) const {
    check_interruption();
    if (options.progress) options.progress(step, static_cast<Int>(done), static_cast<Int>(total));
  }

  const BoundGraph& source;
  const Backend& backend;
  Run run;  // of the source
  const QuantizeOptions& options;
};

// Whether the error says only that the model cannot take some inputs. With made-up inputs, that is nobody's fault.
inline bool is_refusal(const Error& error) {
  return error.kind() == ErrorKind::kInvalidArgument || error.kind() == ErrorKind::kUnsupported;
}

}  // namespace flatrun::runtime::quantize
