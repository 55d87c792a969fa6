#include <optional>

#include "tools/cli/bench_report.h"
#include "tools/cli/commands.h"
#include "tools/cli/overwrite_check.h"
#include "tools/cli/watchdog.h"

namespace flatrun::cli {
namespace {

constexpr std::size_t kFewestDefaultPrompts = 3;

// Greedy generation with no stop token, so that every answer has its full length.
class Workload {
 public:
  Workload(const Model& model, const RunSettings& settings, const TextLengths& lengths)
      : model_(model),
        prompt_(lengths.prompt),
        options_{.max_new_tokens = 1 + lengths.answer, .inputs = load_inputs(settings.inputs, model, {})},
        run_options_(settings.run_options) {
    for (std::size_t i = 1; i < prompt_.size(); i += 2) prompt_[i] = 1;  // any vocabulary has the ids 0 and 1
  }

  // Starts a new text, up to its first token.
  void read_prompt(std::vector<StepProfile>* profile = nullptr) {
    generation_ = generate(model_, prompt_, options_);
    write_token(profile);
  }

  void write_token(std::vector<StepProfile>* profile = nullptr) {
    run_options_.profile = profile;
    if (generation_) generation_->next(run_options_);
  }

 private:
  Model model_;
  std::vector<std::int64_t> prompt_;
  GenerateOptions options_;
  RunOptions run_options_;
  std::optional<Generation> generation_;
};

GenerationReport measure(const RunSettings& settings, const BenchCommand& command) {
  GenerationReport report{.prompt_tokens = command.lengths.prompt};
  std::unique_ptr<Model> model;
  report.load_ms = milliseconds([&] { model = std::make_unique<Model>(settings.load_model()); });
  report.threads = model->threads();
  Workload workload(*model, settings, command.lengths);

  report.first_token_ms = milliseconds([&] {
    const Watchdog watchdog(settings.run_options.timeout);
    workload.read_prompt();
  });
  // Only the first answer is timed: a second would meet lengths that are planned already, which real ones do not.
  report.token_ms = time_runs(command.lengths.answer, 0, [&] { workload.write_token(); });
  report.prompt_ms = time_runs(command.runs, kFewestDefaultPrompts, [&] { workload.read_prompt(); });
  report.peak_rss_mb = peak_rss_mb();

  if (command.profile) {
    report.prompt_profile = profile_runs(report.prompt_ms.size(), [&](auto& steps) { workload.read_prompt(&steps); });
  }
  if (command.profile || !command.trace.empty()) {
    report.token_profile = profile_runs(report.token_ms.size(), [&](auto& steps) { workload.write_token(&steps); });
  }
  return report;
}

}  // namespace

void bench_generation(const RunSettings& settings, const BenchCommand& command) {
  require_not_read("--trace", command.trace, settings);
  const GenerationReport report = measure(settings, command);
  if (!command.trace.empty()) save_trace(report.token_profile.last_run, command.trace);
  if (command.json) return print_report_as_json(report, command.profile);
  print_report(report, command.profile);
}

}  // namespace flatrun::cli
