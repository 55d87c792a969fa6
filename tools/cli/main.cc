#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <map>

#include "tools/cli/commands.h"
#include "tools/cli/text.h"

namespace flatrun::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// All that the command line can say.
struct Arguments {
  Job job;
  BenchOptions bench;
  std::string target;
  bool json = false;
  bool dot = false;
};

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

// An unset shell variable must not pass for a flag that was left out.
std::string check_path(const std::string& path) { return path.empty() ? "expected a file name" : ""; }

// Bound to the vector itself, CLI11 would read a name such as "[a,b]" as a list.
CLI::Option* add_repeatable(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                            const std::string& help) {
  const auto append = [&values](const std::string& value) { values.push_back(value); };
  return command.add_option_function<std::string>(flag, append, help + " (repeatable)")->trigger_on_parse();
}

void add_model(CLI::App& command, Job& job) {
  command.add_option("MODEL", job.model, "A FlatGraph (.fb) or ONNX file")->required()->type_name("");
}

void add_job_options(CLI::App& command, Job& job) {
  add_model(command, job);
  add_repeatable(command, "--input", job.inputs,
                 "Feed a .npy file to a tensor; NAME= is optional if there is one input")
      ->type_name("NAME=FILE");
  command.add_option("--inputs", job.input_archive, "Feed each array of a NumPy archive to the tensor of its name")
      ->check(check_path)
      ->type_name("FILE.npz");
  add_repeatable(command, "--output", job.outputs,
                 "Compute this tensor, which may be any; default: the graph's outputs")
      ->type_name("NAME");

  const char* group = "EXECUTION";
  ModelOptions& model = job.model_options;
  command.add_option("--device", model.device, "Where to run; default: cpu")
      ->check(check_device)
      ->type_name("cpu|cuda[:N]")
      ->group(group);
  const std::map<std::string, Precision> precisions{
      {"fp32", Precision::kFloat32}, {"tf32", Precision::kTf32}, {"fp16", Precision::kFloat16}};
  command
      .add_option_function<std::string>(
          "--precision", [&model, precisions](const std::string& name) { model.precision = precisions.at(name); },
          "Of a GPU's products and convolutions; default: fp32")
      ->check(CLI::IsMember(precisions).description(""))
      ->type_name("fp32|tf32|fp16")
      ->group(group);
  command.add_option("--threads", model.threads, "Default: what the affinity mask and the cgroup quota allow")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N")
      ->group(group);
  command.add_flag_callback(
             "--no-optimize", [&] { model.optimize = false; }, "Use no rewrites and no tuned kernels")
      ->group(group);
  command.add_option("--memory-limit", model.memory_limit, "Fail rather than allocate more, as in 512M or 2G")
      ->transform(CLI::Validator(expand_size, ""))
      ->type_name("SIZE")
      ->group(group);
  command
      .add_option_function<double>(
          "--timeout", [&](double seconds) { job.run_options.timeout = std::chrono::duration<double>(seconds); },
          "Fail a run that takes longer")
      ->check([](const std::string& seconds) {
        return std::strtod(seconds.c_str(), nullptr) > 0 ? "" : "expected a number above 0, found " + seconds;
      })
      ->type_name("SECONDS")
      ->group(group);
}

void add_commands(CLI::App& app, Arguments& given) {
  CLI::App* command = app.add_subcommand("run", "Run a model, and print or save its results");
  add_job_options(*command, given.job);
  command->add_option("--save", given.target, "Write the results to a NumPy archive instead of printing them")
      ->check(check_path)
      ->type_name("FILE.npz");
  command->footer("Example: flatrun run model.onnx --input image=cat.npy --output logits --save out.npz");
  command->callback([&] { run(given.job, given.target); });

  command = app.add_subcommand("bench", "Time a model");
  add_job_options(*command, given.job);
  command->add_option("--runs", given.bench.runs, "Runs to time after warming up; default: about a second's worth")
      ->check(CLI::Range(1, 100'000'000).description(""))
      ->type_name("N");
  command->add_flag("--profile", given.bench.profile, "Also show each step's time, and the kernel chosen for it");
  command->add_flag("--json", given.bench.json, "Print one JSON object");
  command->footer("Inputs that are not given are random, with extent 1 on dynamic axes.");
  command->callback([&] { bench(given.job, given.bench); });

  command = app.add_subcommand("inspect", "Show a model's inputs, outputs and ops");
  add_model(*command, given.job);
  CLI::Option* json = command->add_flag("--json", given.json, "Print one JSON object, with every node");
  command->add_flag("--dot", given.dot, "Print the graph for Graphviz")->excludes(json);
  command->footer("Example: flatrun inspect model.fb --dot | dot -Tsvg > model.svg");
  command->callback([&] {
    const InspectFormat structured = given.json ? InspectFormat::kJson : InspectFormat::kDot;
    inspect(given.job.model, given.json || given.dot ? structured : InspectFormat::kText);
  });

  command = app.add_subcommand("convert", "Write a model as a FlatGraph whose weights are mapped, not copied");
  add_model(*command, given.job);
  command->add_option("OUT.fb", given.target, "The file to write")->required()->type_name("");
  command->callback([&] { convert(given.job.model, given.target); });

  app.add_subcommand("ops", "List the supported ops")->callback(list_ops);
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("flatrun runs SameDiff (FlatGraph) and ONNX models.", "flatrun");
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 done; 1 a bad model, bad input or failed run; 2 wrong usage.");
  Arguments arguments;
  add_commands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kWrongUsage;
  }
  if (std::fflush(stdout) != 0) throw Error(ErrorKind::kIo, "cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace flatrun::cli

int main(int argc, char** argv) {
  // A file size limit should fail the write, which is then cleaned up, and not kill the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return flatrun::cli::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "flatrun: %s\n", flatrun::cli::printable(error.what()).c_str());
    return flatrun::cli::kFailed;
  }
}
