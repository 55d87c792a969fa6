#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "tools/cli/commands.h"
#include "tools/cli/options.h"

namespace flatrun::cli {
namespace {

// All that the command line can say.
struct Arguments {
  Job job;
  BenchOptions bench;
  std::string target;
  bool json = false;
  bool dot = false;
};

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
  add_execution_options(command, job.model_options, job.run_options);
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

  // Only listed here: the server parses its own arguments.
  app.add_subcommand("serve", "Serve models over HTTP and gRPC")->callback([] {
    throw CLI::ValidationError("serve", "must be the first argument");
  });
}

int parse_and_run(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "serve") hand_over_to_server(argv + 2);
  CLI::App app("flatrun runs SameDiff (FlatGraph) and ONNX models.", "flatrun");
  app.set_version_flag("--version", "flatrun " FLATRUN_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 done; 1 a bad model, bad input or failed run; 2 wrong usage.");
  Arguments arguments;
  add_commands(app, arguments);
  app.callback([&] {
    if (!app.get_subcommands().empty()) return;
    fmt::print(stderr, "{}", app.help());
    throw CLI::RuntimeError(kWrongUsage);
  });
  return dispatch(app, argc, argv);
}

}  // namespace
}  // namespace flatrun::cli

int main(int argc, char** argv) {
  // A file size limit should fail the write, which is then cleaned up, and not kill the process.
  std::signal(SIGXFSZ, SIG_IGN);
  return flatrun::cli::report_failure(flatrun::cli::parse_and_run, argc, argv);
}
