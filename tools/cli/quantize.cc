#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <optional>

#include "graph/base/check.h"
#include "graph/base/file.h"
#include "graph/formats/model_file.h"
#include "tools/cli/commands.h"
#include "tools/cli/overwrite_check.h"
#include "tools/cli/progress.h"
#include "tools/cli/terminal.h"

namespace flatrun::cli {
namespace {

// Of a model's file, with its external data.
std::size_t size_on_disk(const std::string& path) {
  graph::Names files;
  graph::read_model(path, /*map_file=*/true, &files);
  if (files.empty()) files = {path};
  std::size_t bytes = 0;
  for (const std::string& file : files) bytes += std::filesystem::file_size(file);
  return bytes;
}

// So that no work is lost to a mistyped path.
void require_writable(const std::string& target, const RunSettings& settings) {
  require_not_read("the result", target, settings);
  graph::require_replaceable(target, {});
  try {
    const graph::AtomicFile never_committed(target);
  } catch (...) {
    rethrow_in(target);
  }
}

Model quantize_with_progress(const Model& source, QuantizeOptions options) {
  std::optional<ProgressBar> bar;
  std::string shown;
  options.progress = [&](std::string_view step, std::int64_t done, std::int64_t total) {
    if (!bar || step != shown) bar.emplace(total, fmt::format("({})", shown = step));
    bar->show(done);
  };
  return source.quantized(options);
}

void add_weights(const std::vector<WeightReport>& weights, Rows& rows) {
  std::map<std::string, std::pair<int, std::int64_t>> groups;  // their tensors and elements
  std::int64_t total = 0;
  for (const WeightReport& weight : weights) {
    auto& [tensors, size] =
        groups[weight.format + (weight.activations.empty() ? "" : ", int8 activations " + weight.activations)];
    ++tensors;
    size += weight.size;
    total += weight.size;
  }
  for (const char* heading = "weights"; const auto& [form, counts] : groups) {
    const double share = 100 * static_cast<double>(counts.second) / static_cast<double>(total);
    rows.push_back({std::exchange(heading, ""),
                    fmt::format("{} ({} tensor{}, {:.1f}%)", form, counts.first, counts.first == 1 ? "" : "s", share)});
  }
}

// In the model's order. A language model has dozens of outputs for its cache, which get one line.
void add_errors(const Model& model, const std::map<std::string, double>& errors, Rows& rows) {
  constexpr int kMostShown = 8;
  int count = 0;
  double worst_other = 0;
  for (const TensorInfo& output : model.outputs()) {
    const auto found = errors.find(output.name);
    if (found == errors.end()) continue;
    if (++count > kMostShown) {
      worst_other = std::isnan(found->second) ? found->second : std::max(worst_other, found->second);
    } else {
      rows.push_back(
          {count == 1 ? "error" : "", fmt::format("{}: {:.3g}%", printable(output.name), 100 * found->second)});
    }
  }
  if (count > kMostShown) {
    rows.push_back({"", fmt::format("{} more outputs: at most {:.3g}%", count - kMostShown, 100 * worst_other)});
  }
}

}  // namespace

void quantize(const RunSettings& settings, const std::string& target, QuantizeTo to) {
  require_writable(target, settings);
  const Model source = settings.load_model();
  QuantizeReport report;
  QuantizeOptions options{.to = to, .report = &report, .timeout = settings.run_options.timeout};
  if (!settings.inputs.archive.empty() || !settings.inputs.values.empty()) {
    options.calibration = {load_inputs(settings.inputs, source, {})};
  }
  const Model result = quantize_with_progress(source, options);
  const std::size_t before = size_on_disk(settings.model);
  result.save(target);

  const std::size_t after = std::filesystem::file_size(target);
  Rows rows;
  add_weights(report.weights, rows);
  rows.push_back({"size", fmt::format("{} -> {} ({:.1f}%)", format_size(before), format_size(after),
                                      100 * static_cast<double>(after) / static_cast<double>(before))});
  rows.push_back({"speed", report.source_ms == 0
                               ? "not measured: the model does not run on made-up inputs"
                               : fmt::format("{:.3f} ms -> {:.3f} ms a run ({:.2f} times as fast)", report.source_ms,
                                             report.quantized_ms, report.source_ms / report.quantized_ms)});
  add_errors(source, report.errors, rows);
  if (options.calibration.empty()) rows.push_back({"error", "not measured: give typical inputs with --inputs"});
  print_table(rows, "<<");
}

}  // namespace flatrun::cli
