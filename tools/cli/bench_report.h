// What `bench` has measured, for people and for other programs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/cli/measuring.h"

namespace flatrun::cli {

struct BenchReport {
  double load_ms = 0;
  double first_run_ms = 0;
  std::vector<double> run_ms;
  double peak_rss_mb = 0;
  int threads = 0;
  std::map<std::string, std::string> inputs;
  Profile profile;
};

struct GenerationReport {
  double load_ms = 0;
  double first_token_ms = 0;
  int prompt_tokens = 0;
  std::vector<double> prompt_ms;  // of each later reading of the prompt
  std::vector<double> token_ms;   // of each token after the first
  double peak_rss_mb = 0;
  int threads = 0;
  Profile prompt_profile;
  Profile token_profile;
};

void print_report(const BenchReport& report, bool with_profile);
void print_report_as_json(const BenchReport& report, bool with_profile);
void print_report(const GenerationReport& report, bool with_profile);
void print_report_as_json(const GenerationReport& report, bool with_profile);

// In the Trace Event format, which Perfetto and Chrome open.
void save_trace(const std::vector<StepProfile>& steps, const std::string& path);

}  // namespace flatrun::cli
