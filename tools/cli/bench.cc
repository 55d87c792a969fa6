#include <algorithm>
#include <chrono>
#include <fstream>
#include <memory>
#include <random>
#include <utility>

#include "graph/base/check.h"
#include "tools/cli/bench_report.h"
#include "tools/cli/commands.h"
#include "tools/cli/overwrite_check.h"
#include "tools/cli/watchdog.h"

namespace flatrun::cli {
namespace {

constexpr double kWarmUpMs = 100;
constexpr double kDefaultDurationMs = 1000;
constexpr std::size_t kFewestDefaultRuns = 10;
constexpr std::size_t kMostDefaultRuns = 100'000;
constexpr std::size_t kMostProfiledRuns = 50;

template <class Work>
double milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// Not getrusage, whose figure starts from that of the process that started this one.
double peak_rss_mb() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kilobytes;
  return kilobytes / 1024;
}

// Dynamic dimensions get size 1. Integers are 0 or 1, which suits indices and masks alike. Strings are empty.
Tensor random_input(const TensorInfo& info, std::mt19937& random) {
  if (!info.shape) {
    fail(ErrorKind::kInvalidArgument, "the model declares no shape for the input '{}'; give it with --input",
         info.name);
  }
  Shape shape = *info.shape;
  std::ranges::replace(shape, -1, 1);
  if (info.dtype == DType::kString) return {DType::kString, shape};
  Tensor values(DType::kFloat32, shape);
  std::uniform_real_distribution<float> uniform(0, 2);
  for (float& value : values.values<float>()) value = uniform(random);
  return values.to(info.dtype.value_or(DType::kFloat32));
}

// A runner with its tensors.
class Workload {
 public:
  Workload(const Model& model, const RunSettings& settings) : options_(settings.run_options) {
    NamedTensors given = load_inputs(settings.inputs, model, settings.outputs);
    std::mt19937 random(0);  // NOLINT(*-random-generator-seed): the same inputs each time
    for (const TensorInfo& input : model.inputs_for(settings.outputs)) {
      if (!input.has_value && !given.contains(input.name)) given[input.name] = random_input(input, random);
    }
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

// Profiled runs are separate, as taking times slows small steps.
void profile_steps(Workload& workload, Runner& runner, BenchReport& report) {
  std::vector<std::vector<double>> times;
  for (std::size_t run = 0; run < std::min(report.run_ms.size(), kMostProfiledRuns); ++run) {
    workload.run(runner, &report.last_run);
    times.resize(std::max(times.size(), report.last_run.size()));
    for (std::size_t i = 0; const StepProfile& step : report.last_run) times[i++].push_back(step.milliseconds);
  }
  report.steps = report.last_run;
  for (std::size_t i = 0; StepProfile& step : report.steps) step.milliseconds = quantile(times[i++], 0.5);
}

BenchReport measure(const RunSettings& settings, const BenchCommand& command) {
  BenchReport report;
  std::unique_ptr<Model> model;
  report.load_ms = milliseconds([&] { model = std::make_unique<Model>(settings.load_model()); });
  report.threads = model->threads();
  Workload workload(*model, settings);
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

  double spent = 0;
  const auto enough = [&](std::size_t runs) {
    if (command.runs > 0) return std::cmp_equal(runs, command.runs);
    return runs == kMostDefaultRuns || (runs >= kFewestDefaultRuns && spent >= kDefaultDurationMs);
  };
  while (!enough(report.run_ms.size())) spent += report.run_ms.emplace_back(milliseconds(run));
  report.peak_rss_mb = peak_rss_mb();
  if (command.profile || !command.trace.empty()) profile_steps(workload, *runner, report);
  return report;
}

}  // namespace

void bench(const RunSettings& settings, const BenchCommand& command) {
  require_not_read("--trace", command.trace, settings);
  const BenchReport report = measure(settings, command);
  if (!command.trace.empty()) save_trace(report.last_run, command.trace);
  if (command.json) return print_report_as_json(report, command.profile);
  print_report(report, command.profile);
}

}  // namespace flatrun::cli
