#include "flatrun/quantize.h"

#include "graph/base/check.h"
#include "runtime/api/model_state.h"
#include "runtime/quantize/quantize.h"

namespace flatrun {
namespace {

runtime::quantize::Run run_of(const Model& model) {
  return [model](const NamedTensors& inputs, const RunOptions& options) { return model.run(inputs, {}, options); };
}

}  // namespace

Model Model::quantized(const QuantizeOptions& options) const try {
  const Model source = *this;  // this handle may go meanwhile
  const State& state = *source.state_;
  const RunOptions limits{.timeout = options.timeout, .is_cancelled = options.is_cancelled};
  const runtime::RunControl control(limits);
  const runtime::quantize::Job job{state.graph, state.backend, run_of(source), options};
  runtime::quantize::Quantized quantized = runtime::quantize::quantize_graph(job);
  const Model result(std::make_shared<State>(std::move(quantized.graph), state.options));
  result.state_->originals = state.originals;
  if (options.report != nullptr) {
    *options.report = {std::move(quantized.weights)};
    runtime::quantize::compare_with_source(job, run_of(result), quantized.samples, *options.report);
  }
  return result;
} catch (...) {
  rethrow_in("");
}

}  // namespace flatrun
