// What `bench` has measured, for people and for other programs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::cli {

struct BenchReport {
  double load_ms = 0;
  double first_run_ms = 0;
  std::vector<double> run_ms;
  double peak_rss_mb = 0;
  int threads = 0;
  std::map<std::string, std::string> inputs;
  std::vector<StepProfile> steps;  // with median times
  std::vector<StepProfile> last_run;
};

double quantile(std::vector<double> samples, double fraction);

void print_report(const BenchReport& report, bool with_profile);
void print_report_as_json(const BenchReport& report, bool with_profile);

// In the Trace Event format, which Perfetto and Chrome open.
void save_trace(const std::vector<StepProfile>& steps, const std::string& path);

}  // namespace flatrun::cli
