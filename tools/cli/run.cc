#include <algorithm>

#include "graph/check.h"
#include "tools/cli/batches.h"
#include "tools/cli/commands.h"
#include "tools/cli/numerics.h"
#include "tools/cli/ranking.h"
#include "tools/cli/text.h"
#include "tools/cli/watchdog.h"

namespace flatrun::cli {
namespace {

class Trial {
 public:
  Trial(const Job& job, const RunCommand& command) : job_(job), command_(command), model_(job.load_model()) {}

  void report() const {
    const std::vector<std::string> labels =
        command_.labels.empty() ? std::vector<std::string>() : load_labels(command_.labels);
    const std::vector<std::string> outputs = job_.output_names(model_);
    Results results = compute(load_inputs(job_.inputs, model_, outputs), outputs, job_.run_options);
    if (command_.top > 0 || !labels.empty()) {
      constexpr int kUsualTop = 5;
      const Ranking ranking(results, command_.top > 0 ? command_.top : kUsualTop, labels);
      if (command_.save.empty() && command_.format == Format::kText) return ranking.print();
      results = ranking.as_results();
    }
    if (command_.save.empty()) return print_results(results, command_.format);
    save_results(results, command_.save);
  }

  void check_expectations() const {
    const NamedTensors expected = load_archive(command_.expect, model_.outputs());
    require(!expected.empty(), "{} has no tensor to compare with", command_.expect);
    std::vector<std::string> outputs;
    for (const auto& [name, tensor] : expected) outputs.push_back(name);
    const NamedTensors inputs = load_inputs(job_.inputs, model_, outputs);
    const Results results = compute(inputs, outputs, job_.run_options);
    if (!command_.save.empty()) save_results(results, command_.save);

    Rows rows;
    std::map<std::string, std::string> differences;
    for (const auto& [name, found] : results) {
      const Comparison comparison = compare(found, expected.at(name), command_.tolerance);
      rows.push_back({name, "matches", comparison.detail});
      if (!comparison.matches) differences[name] = comparison.detail;
    }
    if (differences.empty()) return print_table(rows, "<<<");
    const std::string first = first_computed(differences, inputs);
    fail(ErrorKind::kInvalidArgument, "{} of {} tensors differ; the first is '{}', from {}: {}", differences.size(),
         results.size(), first, inputs.contains(first) ? "an input" : producer_of(model_, first),
         differences.at(first));
  }

 private:
  Results compute(const NamedTensors& inputs, const std::vector<std::string>& outputs,
                  const RunOptions& options) const {
    const Run once = [&](const NamedTensors& fed) {
      const Watchdog watchdog(options.timeout);
      const bool checks = command_.check_numerics && !options.observe;
      return checks ? run_checking_numerics(model_, fed, outputs, options) : model_.run(fed, outputs, options);
    };
    const NamedTensors named =
        command_.batch_size == 0 ? once(inputs) : run_in_batches(once, inputs, model_.inputs(), command_.batch_size);
    Results results;
    for (const std::string& name : outputs) results.push_back({name, named.at(name)});
    return results;
  }

  // It takes another run to see the order. What no node computes comes before all.
  std::string first_computed(const std::map<std::string, std::string>& tensors, const NamedTensors& inputs) const {
    std::vector<std::string> names;
    for (const auto& [name, detail] : tensors) names.push_back(name);
    std::map<std::string, std::size_t> positions;
    RunOptions options = job_.run_options;
    options.observe = [&](const std::string& name, const Tensor&) { positions.emplace(name, positions.size() + 1); };
    if (names.size() > 1) compute(inputs, names, options);
    return std::ranges::min(names, {}, [&](const std::string& name) { return positions[name]; });
  }

  const Job& job_;
  const RunCommand& command_;
  Model model_;
};

}  // namespace

void run(const Job& job, const RunCommand& command) {
  const Trial trial(job, command);
  if (command.expect.empty()) return trial.report();
  trial.check_expectations();
}

}  // namespace flatrun::cli
