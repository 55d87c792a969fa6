// The commands, apart from how their arguments are parsed. Each throws on failure.
#pragma once

#include <string>
#include <vector>

#include "flatrun/flatrun.h"

namespace flatrun::cli {

// What `run` and `bench` share.
struct Job {
  std::string model;
  std::vector<std::string> inputs;  // NAME=FILE, or FILE for a model's only input
  std::string input_archive;
  std::vector<std::string> outputs;
  ModelOptions model_options;
  RunOptions run_options;

  Model load_model() const;
  NamedTensors load_inputs(const Model& loaded) const;
};

struct BenchOptions {
  int runs = 0;  // 0: as many as fit in about a second
  bool profile = false;
  bool json = false;
};

enum class InspectFormat : std::uint8_t { kText, kJson, kDot };

void run(const Job& job, const std::string& save_path);
void bench(const Job& job, const BenchOptions& options);
void inspect(const std::string& path, InspectFormat format);
void convert(const std::string& path, const std::string& target);
void list_ops();

// Replaces this process with flatrun-serve, which is a program of its own so that the other commands need not load its
// libraries. `arguments` ends with a null pointer.
[[noreturn]] void hand_over_to_server(char** arguments);

}  // namespace flatrun::cli
