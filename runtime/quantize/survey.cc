#include "runtime/quantize/survey.h"

#include "graph/base/check.h"

namespace flatrun::runtime::quantize {
namespace {

// A trace, and the empty KV cache that it was made with.
struct Attempt {
  Trace trace;
  NamedTensors caches;

  bool is_whole() const { return trace.failure.empty(); }

  Survey into_survey(Samples samples) && {
    for (NamedTensors& sample : samples) sample.insert(caches.begin(), caches.end());
    return {std::move(samples), std::move(trace)};
  }
};

// The first that is whole, or else the first.
Attempt trace_with_caches(const Job& job, const NamedTensors& sample) {
  Attempt first;
  for (const NamedTensors& caches : empty_caches(job.source)) {
    NamedTensors inputs = sample;
    inputs.insert(caches.begin(), caches.end());
    Attempt attempt{trace_graph(job, inputs), caches};
    if (attempt.is_whole()) return attempt;
    if (!first.trace.program) first = std::move(attempt);
  }
  return first;
}

// If a trace is not whole, a real run tells whether that matters, or is only on a branch that the data does not take.
Survey survey_with_data(const Job& job) {
  Samples samples = split_calibration(job.source, job.options.calibration);
  Attempt attempt = trace_with_caches(job, samples[0]);
  Survey survey = std::move(attempt).into_survey(std::move(samples));
  if (!survey.trace.failure.empty()) watch_activations(job, {survey.samples[0]}, {});
  return survey;
}

// The length of dynamic axes that suits the model, and its trace. If none is whole, the first.
std::pair<Int, Attempt> trace_made_up(const Job& job) {
  constexpr Int kShort = 16;
  const auto attempt_with = [&](Int length) {
    return std::pair(length, trace_with_caches(job, made_up_sample(job.source, length)));
  };
  auto first = attempt_with(kShort);
  // Where data decides sizes, as it does the length of speech, nonsense can make them huge.
  if (first.second.is_whole() && first.second.trace.needed_run) return first;
  for (const Int length : {128, 224}) {
    if (auto longer = attempt_with(length); longer.second.is_whole()) return longer;
  }
  if (first.second.is_whole()) return first;
  auto single = attempt_with(1);
  return single.second.is_whole() ? std::move(single) : std::move(first);
}

Survey survey_without_data(const Job& job) try {
  auto [length, attempt] = trace_made_up(job);
  // Error feedback needs more rows than a matrix has columns. Ranges need few.
  Samples samples(job.options.to == QuantizeTo::kInt4 ? 16 : 2);
  const std::map<graph::TensorId, Int> table_rows = find_table_rows(job.graph(), attempt.trace);
  for (unsigned seed = 0; NamedTensors& sample : samples)
    sample = made_up_sample(job.source, length, table_rows, seed++);
  Survey survey = std::move(attempt).into_survey(std::move(samples));
  if (!survey.trace.failure.empty()) job.run(survey.samples[0], {});
  return survey;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kInvalidArgument) throw;
  rethrow_in("the model needs calibration data, since it does not run on made-up inputs");
}

}  // namespace

Survey survey_model(const Job& job) {
  Survey survey = job.has_data() ? survey_with_data(job) : survey_without_data(job);
  survey.weights = find_weights(job.graph(), survey.trace);
  return survey;
}

void watch_activations(const Job& job, const Samples& samples, const Watchers& watchers) {
  const RunOptions options{.observe = [&](const std::string& name, const Tensor& value) {
    check_interruption();
    const auto watcher = watchers.find(job.graph().id_of(name));
    if (watcher != watchers.end()) watcher->second(value.to(DType::kFloat32));
  }};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    try {
      for (const auto& [name, value] : samples[i]) options.observe(name, value);
      job.run(samples[i], options);
    } catch (const Error& error) {
      if (job.has_data()) rethrow_in(text("calibration run {} of {}", i + 1, samples.size()));
      if (!is_refusal(error)) throw;
    }
    job.show_progress("calibrating", i + 1, samples.size());
  }
}

}  // namespace flatrun::runtime::quantize
