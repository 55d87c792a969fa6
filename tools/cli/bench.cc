#include <algorithm>
#include <memory>
#include <random>

#include "graph/base/check.h"
#include "tools/cli/bench_report.h"
#include "tools/cli/commands.h"
#include "tools/cli/overwrite_check.h"
#include "tools/cli/watchdog.h"

namespace flatrun::cli {
namespace {

constexpr double kWarmUpMs = 100;
constexpr std::size_t kFewestDefaultRuns = 10;

// Dynamic dimensions get size 1.
Shape default_shape(const TensorInfo& input) {
  if (!input.shape) {
    fail(ErrorKind::kInvalidArgument, "the model declares no shape for the input '{}'; give it with --shape or --input",
         input.name);
  }
  Shape shape = *input.shape;
  std::ranges::replace(shape, -1, 1);
  return shape;
}

// Integers are 0 or 1, which suits indices and masks alike. Strings are empty.
Tensor random_input(const TensorInfo& input, const Shape& shape, std::mt19937& random) {
  if (input.dtype == DType::kString) return {DType::kString, shape};
  Tensor values(DType::kFloat32, shape);
  std::uniform_real_distribution<float> uniform(0, 2);
  for (float& value : values.values<float>()) value = uniform(random);
  return values.to(input.dtype.value_or(DType::kFloat32));
}

// Those that are given, and random ones for the rest.
NamedTensors make_inputs(const Model& model, const RunSettings& settings, std::map<std::string, Shape> shapes) {
  NamedTensors inputs = load_inputs(settings.inputs, model, settings.outputs);
  std::mt19937 random(0);  // NOLINT(*-random-generator-seed): the same inputs each time
  for (const TensorInfo& input : model.inputs_for(settings.outputs)) {
    if (const auto chosen = shapes.extract(input.name)) {
      require(!inputs.contains(input.name), "the input '{}' has both a value and a --shape", input.name);
      inputs[input.name] = random_input(input, chosen.mapped(), random);
    } else if (!input.has_value && !inputs.contains(input.name)) {
      inputs[input.name] = random_input(input, default_shape(input), random);
    }
  }
  if (shapes.empty()) return inputs;
  const std::string& stray = shapes.begin()->first;
  model.inputs_for({stray});  // which suggests a name for a mistyped one
  fail(ErrorKind::kInvalidArgument, "--shape names '{}', which is not an input that the outputs depend on", stray);
}

// A runner with its tensors.
class Workload {
 public:
  Workload(const Model& model, const RunSettings& settings, const NamedTensors& given)
      : options_(settings.run_options) {
    for (const auto& [name, tensor] : given) {
      names.push_back(name);
      inputs.push_back(tensor);
    }
    outputs_.resize(settings.outputs.empty() ? model.outputs().size() : settings.outputs.size());
  }

  void run(Runner& runner, std::vector<StepProfile>* profile = nullptr) {
    options_.profile = profile;
    runner.run(inputs, outputs_, options_);
  }

  std::vector<std::string> names;
  std::vector<Tensor> inputs;

 private:
  RunOptions options_;
  std::vector<Tensor> outputs_;
};

BenchReport measure(const RunSettings& settings, const BenchCommand& command) {
  BenchReport report;
  std::unique_ptr<Model> model;
  report.load_ms = milliseconds([&] { model = std::make_unique<Model>(settings.load_model()); });
  report.threads = model->threads();
  Workload workload(*model, settings,
                    make_inputs(*model, settings, parse_shapes(command.shapes, *model, settings.outputs)));
  for (std::size_t i = 0; i < workload.names.size(); ++i) {
    report.inputs[workload.names[i]] = to_string(workload.inputs[i].type());
  }

  std::unique_ptr<Runner> runner;
  const auto run = [&] { workload.run(*runner); };
  report.first_run_ms = milliseconds([&] {
    const Watchdog watchdog(settings.run_options.timeout);
    runner = std::make_unique<Runner>(model->runner(workload.names, settings.outputs));
    run();
  });
  for (double spent = 0; spent < kWarmUpMs;) spent += milliseconds(run);

  report.run_ms = time_runs(command.runs, kFewestDefaultRuns, run);
  report.peak_rss_mb = peak_rss_mb();
  if (command.profile || !command.trace.empty()) {
    report.profile = profile_runs(report.run_ms.size(), [&](auto& steps) { workload.run(*runner, &steps); });
  }
  return report;
}

}  // namespace

void bench(const RunSettings& settings, const BenchCommand& command) {
  require_not_read("--trace", command.trace, settings);
  const BenchReport report = measure(settings, command);
  if (!command.trace.empty()) save_trace(report.profile.last_run, command.trace);
  if (command.json) return print_report_as_json(report, command.profile);
  print_report(report, command.profile);
}

}  // namespace flatrun::cli
