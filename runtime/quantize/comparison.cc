#include <algorithm>
#include <chrono>
#include <cmath>

#include "graph/base/check.h"
#include "runtime/quantize/quantize.h"

namespace flatrun::runtime::quantize {
namespace {

struct Distance {
  void add(const Tensor& found, const Tensor& expected) {
    if (found.shape() != expected.shape()) {
      errors = NAN;
      return;
    }
    const Tensor a = found.to(DType::kFloat32);
    const Tensor b = expected.to(DType::kFloat32);
    note_work(static_cast<Int>(a.size()));
    for (const float* other = a.values<float>().data(); const double value : b.values<float>()) {
      const double error = *other++ - value;
      if (!std::isfinite(value)) continue;
      errors += error * error;
      squares += value * value;
    }
  }

  double relative() const { return errors == 0 ? 0 : std::sqrt(errors / squares); }

  double errors = 0;
  double squares = 0;
};

std::map<std::string, double> measure_errors(const Job& job, const Run& quantized, const Samples& samples) {
  std::map<std::string, Distance> distances;
  for (std::size_t done = 0; const NamedTensors& sample : samples) {
    try {
      const NamedTensors exact = job.run(sample, {});
      for (const auto& [name, found] : quantized(sample, {})) {
        if (found.dtype() != DType::kString) distances[name].add(found, exact.at(name));
      }
    } catch (...) {
      rethrow_in(text("calibration run {} of {}", done + 1, samples.size()));
    }
    job.show_progress("comparing", ++done, samples.size());
  }
  std::map<std::string, double> errors;
  for (const auto& [name, distance] : distances) errors[name] = distance.relative();
  return errors;
}

double milliseconds(const Run& run, const NamedTensors& sample) {
  check_interruption();
  const auto start = std::chrono::steady_clock::now();
  run(sample, {});
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// The models take turns, so that a change in the machine's load reaches both.
void measure_times(const Job& job, const Run& quantized, const NamedTensors& sample, QuantizeReport& report) {
  constexpr std::size_t kFewestRuns = 3;
  constexpr std::size_t kMostRuns = 25;
  constexpr double kEnoughMs = 1000;
  try {
    job.run(sample, {});
  } catch (const Error& error) {
    if (job.has_data() || !is_refusal(error)) throw;
    return;
  }
  quantized(sample, {});
  std::vector<double> before;
  std::vector<double> after;
  for (double spent = 0; before.size() < (spent < kEnoughMs ? kMostRuns : kFewestRuns);) {
    spent += before.emplace_back(milliseconds(job.run, sample));
    spent += after.emplace_back(milliseconds(quantized, sample));
  }
  report.source_ms = median(before);
  report.quantized_ms = median(after);
}

}  // namespace

void compare_with_source(const Job& job, const Run& quantized, const Samples& samples, QuantizeReport& report) {
  if (job.has_data()) report.errors = measure_errors(job, quantized, samples);
  job.show_progress("timing", 0, 1);
  measure_times(job, quantized, samples[0], report);
  job.show_progress("timing", 1, 1);
}

}  // namespace flatrun::runtime::quantize
