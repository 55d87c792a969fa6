#include "tools/cli/measuring.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <utility>

namespace flatrun::cli {
namespace {

constexpr double kDefaultDurationMs = 1000;
constexpr std::size_t kMostDefaultRuns = 100'000;
constexpr std::size_t kMostProfiledRuns = 50;

}  // namespace

double milliseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> time_runs(int runs, std::size_t fewest, const std::function<void()>& run) {
  std::vector<double> times;
  double spent = 0;
  const auto enough = [&] {
    if (runs > 0) return std::cmp_equal(times.size(), runs);
    return times.size() == kMostDefaultRuns || (times.size() >= fewest && spent >= kDefaultDurationMs);
  };
  while (!enough()) spent += times.emplace_back(milliseconds(run));
  return times;
}

double quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)], position - std::floor(position));
}

// Not getrusage, whose figure starts from that of the process that started this one.
double peak_rss_mb() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  status >> kilobytes;
  return kilobytes / 1024;
}

Profile profile_runs(std::size_t runs, const std::function<void(std::vector<StepProfile>&)>& run) {
  Profile profile;
  std::vector<std::vector<double>> times;
  for (std::size_t done = 0; done < std::min(runs, kMostProfiledRuns); ++done) {
    run(profile.last_run);
    if (times.size() != profile.last_run.size()) times.assign(profile.last_run.size(), {});  // these are other steps
    for (std::size_t i = 0; const StepProfile& step : profile.last_run) times[i++].push_back(step.milliseconds);
  }
  profile.steps = profile.last_run;
  for (std::size_t i = 0; StepProfile& step : profile.steps) step.milliseconds = quantile(times[i++], 0.5);
  return profile;
}

}  // namespace flatrun::cli
