#include "tools/cli/common_flags.h"

#include <cmath>
#include <cstdio>
#include <map>

#include "flatrun/error.h"
#include "graph/base/spelling.h"
#include "tools/cli/terminal.h"

namespace flatrun::cli {
namespace {

// Messages quote arguments and names from files, which can be of any length.
constexpr std::size_t kLongestUsageError = 400;
constexpr std::size_t kLongestError = 4000;

std::string check_device(const std::string& device) {
  const bool numbered = device.starts_with("cuda:") && device.size() > 5 &&
                        device.find_first_not_of("0123456789", 5) == std::string::npos;
  return device == "cpu" || device == "cuda" || numbered ? "" : "expected cpu, cuda or cuda:N, found " + device;
}

// Rewrites a size such as 1.5G as a number of bytes.
std::string expand_size(std::string& size) {
  char* suffix = nullptr;
  double bytes = std::strtod(size.c_str(), &suffix);
  std::string unit = CLI::detail::to_lower(suffix);
  if (const std::size_t power = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
      power != std::string::npos) {
    bytes = std::ldexp(bytes, 10 * static_cast<int>(power + 1));
    unit.erase(0, unit.substr(1) == "ib" ? 2 : 1);
  }
  const bool valid = bytes >= 1 && bytes < 0x1p63 && (unit.empty() || unit == "b");
  if (!valid) return "expected a size such as 512M or 1.5G, found " + size;
  size = std::to_string(static_cast<std::size_t>(bytes));
  return "";
}

std::string check_seconds(const std::string& seconds) {
  return std::strtod(seconds.c_str(), nullptr) > 0 ? "" : "expected a number of seconds above 0, found " + seconds;
}

// For the first word that no flag or command took.
std::string suggestion(const CLI::App& app) {
  if (!app.remaining().empty()) {
    const std::string word = app.remaining()[0].substr(0, app.remaining()[0].find('='));
    graph::Speller speller(word);
    for (const CLI::App* command : app.get_subcommands(nullptr)) speller.consider(command->get_name());
    for (const CLI::Option* option : app.get_options()) speller.consider(option->get_name());
    return speller.suggestion();
  }
  return app.get_subcommands().empty() ? "" : suggestion(*app.get_subcommands()[0]);
}

std::string explain_usage(const CLI::App* app, const CLI::Error& error) {
  return printable(abridged(error.what() + suggestion(*app), kLongestUsageError)) +
         "\nRun with --help for more information.\n";
}

}  // namespace

std::string check_path(const std::string& path) { return path.empty() ? "expected a file name" : ""; }

// Bound to the vector itself, CLI11 would read a name such as "[a,b]" as a list.
CLI::Option* add_repeatable(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                            const std::string& help) {
  const auto append = [&values](const std::string& value) { values.push_back(value); };
  return command.add_option_function<std::string>(flag, append, help + " (repeatable)")->trigger_on_parse();
}

CLI::Option* add_size(CLI::App& command, const std::string& flag, std::size_t& bytes, const std::string& help) {
  return command.add_option(flag, bytes, help)->transform(CLI::Validator(expand_size, ""))->type_name("SIZE");
}

CLI::Option* add_seconds(CLI::App& command, const std::string& flag, std::chrono::duration<double>& time,
                         const std::string& help) {
  const auto set = [&time](double seconds) { time = std::chrono::duration<double>(seconds); };
  return command.add_option_function<double>(flag, set, help)->check(check_seconds)->type_name("SECONDS");
}

CLI::Option* add_map_file(CLI::App& command, bool& map_file) {
  return command.add_flag(
      "--map-file", map_file,
      "Memory-map the model's file, without copying it or verifying its checksum; it must not change while in use");
}

CLI::Option* add_threads(CLI::App& command, int& threads) {
  return command
      .add_option("--threads", threads,
                  "Threads for a run; default: the cores that the affinity mask and the cgroup quota allow")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

void add_execution_options(CLI::App& command, ModelOptions& model, RunOptions& run) {
  const char* group = "EXECUTION";
  command.add_option("--device", model.device, "Where to run; default: cpu")
      ->check(check_device)
      ->type_name("cpu|cuda[:N]")
      ->group(group);
  const std::map<std::string, Precision> precisions{{"fp32", Precision::kFloat32},
                                                    {"tf32", Precision::kTf32},
                                                    {"fp16", Precision::kFloat16},
                                                    {"bf16", Precision::kBFloat16}};
  command
      .add_option_function<std::string>(
          "--precision", [&model, precisions](const std::string& name) { model.precision = precisions.at(name); },
          "Precision of matrix products and convolutions: tf32 and fp16 on a GPU, bf16 on a CPU; default: fp32")
      ->check(CLI::IsMember(precisions).description(""))
      ->type_name("fp32|tf32|fp16|bf16")
      ->group(group);
  add_threads(command, model.threads)->group(group);
  command
      .add_flag_callback(
          "--no-optimize", [&] { model.optimize = false; }, "Run the graph as written, on the reference kernels; slow")
      ->group(group);
  add_map_file(command, model.map_file)->group(group);
  add_size(command, "--memory-limit", model.memory_limit,
           "Fail if the model needs more memory than this, such as 512M or 2G")
      ->group(group);
  add_seconds(command, "--timeout", run.timeout, "Fail a run that takes longer")->group(group);
}

int dispatch(CLI::App& app, int argc, char** argv) {
  app.failure_message(explain_usage);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (std::fflush(stdout) != 0) throw Error(ErrorKind::kIo, "cannot write to standard output");
  return 0;
}

int report_failure(int (*program)(int, char**), int argc, char** argv) try {
  return program(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "flatrun: %s\n", printable(abridged(error.what(), kLongestError)).c_str());
  return kFailed;
}

}  // namespace flatrun::cli
