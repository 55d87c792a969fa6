#include "tools/cli/commands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <tuple>

#include "tools/cli/text.h"

namespace flatrun::cli {

void run(const Job& job, const std::string& save_path) {
  const Model model = job.load_model();
  const NamedTensors results = model.run(job.load_inputs(model), job.outputs, job.run_options);
  if (!save_path.empty()) return save_tensors(save_path, results);

  std::vector<std::string> order = job.outputs;
  if (order.empty()) std::ranges::transform(model.outputs(), std::back_inserter(order), &TensorInfo::name);
  for (const std::string& name : order) {
    const Tensor& result = results.at(name);
    fmt::println("{}: {}\n{}", printable(name), to_string(result.type()), format_tensor(result));
  }
}

void convert(const std::string& path, const std::string& target) {
  Model::load(path, {.threads = 1, .allow_unsupported_ops = true}).save(target);
}

void list_ops() {
  std::vector<OpInfo> ops = supported_ops();
  std::ranges::sort(ops, {}, [](const OpInfo& op) { return std::tie(op.dialect, op.name); });
  std::vector<std::vector<std::string>> rows;
  for (const OpInfo& op : ops) {
    rows.push_back(
        {op.dialect, op.name, op.aliases.empty() ? "" : fmt::format("also {}", fmt::join(op.aliases, ", "))});
  }
  print_table(rows, "<<<");
}

void hand_over_to_server(char** arguments) {
  std::string server = std::filesystem::read_symlink("/proc/self/exe").replace_filename("flatrun-serve");
  std::vector<char*> words{server.data()};
  while (*arguments != nullptr) words.push_back(*arguments++);
  words.push_back(nullptr);
  execv(server.c_str(), words.data());
  throw Error(ErrorKind::kIo, fmt::format("cannot start the server, which should be at {}: {}", server,
                                          std::generic_category().message(errno)));
}

}  // namespace flatrun::cli
