#include "tools/cli/commands.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <tuple>

#include "tools/cli/terminal.h"

namespace flatrun::cli {

void convert(const std::string& path, const std::string& target) {
  Model::load(path, {.threads = 1, .allow_unsupported_ops = true}).save(target);
}

void list_ops() {
  std::vector<OpInfo> ops = supported_ops();
  std::ranges::sort(ops, {}, [](const OpInfo& op) { return std::tie(op.dialect, op.name); });
  Rows rows;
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
  // They wait for the server to take them. Process 1 would lose one that came while its libraries load.
  sigset_t stops{};
  sigemptyset(&stops);
  for (const int stop : {SIGTERM, SIGINT}) sigaddset(&stops, stop);
  sigprocmask(SIG_BLOCK, &stops, nullptr);
  execv(server.c_str(), words.data());
  throw Error(ErrorKind::kIo, fmt::format("cannot start the server, which should be at {}: {}", server,
                                          std::generic_category().message(errno)));
}

}  // namespace flatrun::cli
