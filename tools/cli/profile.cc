#include "tools/cli/profile.h"

#include <fmt/format.h>

#include <map>

#include "tools/cli/results.h"
#include "tools/cli/terminal.h"

namespace flatrun::cli {
namespace {

struct Work {
  double milliseconds = 0;
  double flops = 0;
  int calls = 0;

  void add(const StepProfile& step) {
    milliseconds += step.milliseconds;
    flops += step.flops;
    ++calls;
  }
};

// 0 for a step whose arithmetic is not counted.
double gflops_per_second(double flops, double milliseconds) {
  return milliseconds > 0 ? flops / milliseconds / 1e6 : 0;
}

}  // namespace

void print_profile(const std::vector<StepProfile>& steps) {
  Work total;
  std::map<std::string, Work> by_kernel;
  for (const StepProfile& step : steps) {
    total.add(step);
    by_kernel[step.kernel].add(step);
  }
  const auto row = [&](double ms, double flops, std::vector<std::string> rest) {
    rest.insert(rest.begin(), {fmt::format("{:.4f}", ms),
                               fmt::format("{:.1f}%", total.milliseconds > 0 ? 100 * ms / total.milliseconds : 0),
                               flops > 0 ? fmt::format("{:.1f}", gflops_per_second(flops, ms)) : "-"});
    return rest;
  };

  Rows rows{{"ms", "share", "GFLOP/s", "kernel", "op", "result", "node"}};
  for (const StepProfile& step : steps) {
    rows.push_back(row(step.milliseconds, step.flops, {step.kernel, step.op, to_string(step.result), step.node}));
  }
  print_table(rows, ">>><<<<");

  std::multimap<double, std::string, std::greater<>> slowest_first;
  for (const auto& [kernel, work] : by_kernel) slowest_first.emplace(work.milliseconds, kernel);
  rows = {{""}, {"ms", "share", "GFLOP/s", "calls", "kernel"}};
  for (const auto& [ms, kernel] : slowest_first) {
    rows.push_back(row(ms, by_kernel[kernel].flops, {std::to_string(by_kernel[kernel].calls), kernel}));
  }
  rows.push_back(row(total.milliseconds, total.flops, {std::to_string(total.calls), "all"}));
  rows.push_back({""});
  print_table(rows, ">>>><");
}

Json profile_as_json(const std::vector<StepProfile>& steps) {
  Json list = Json::array();
  for (const StepProfile& step : steps) {
    list.push_back({{"node", step.node},
                    {"op", step.op},
                    {"kernel", step.kernel},
                    {"result", to_string(step.result)},
                    {"median_ms", step.milliseconds},
                    {"flops", step.flops},
                    {"gflops_per_s", gflops_per_second(step.flops, step.milliseconds)}});
  }
  return list;
}

void save_trace(const std::vector<StepProfile>& steps, const std::string& path) {
  Json events = Json::array();
  for (const StepProfile& step : steps) {
    events.push_back({{"name", step.node.empty() ? step.kernel : step.node},
                      {"cat", step.op},
                      {"ph", "X"},
                      {"ts", 1000 * step.start_ms},
                      {"dur", 1000 * step.milliseconds},
                      {"pid", 1},
                      {"tid", 1},
                      {"args",
                       {{"kernel", step.kernel},
                        {"result", to_string(step.result)},
                        {"gflops_per_s", gflops_per_second(step.flops, step.milliseconds)}}}});
  }
  save_file(path, format_json({{"traceEvents", events}}));
}

}  // namespace flatrun::cli
