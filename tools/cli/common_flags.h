// What the command lines of flatrun and flatrun-serve share.
#pragma once

#include <CLI/CLI.hpp>
#include <chrono>
#include <string>
#include <vector>

#include "flatrun/model.h"
#include "tools/cli/exit_status.h"

namespace flatrun::cli {

// An unset shell variable must not pass for a flag that was left out.
std::string check_path(const std::string& path);

CLI::Option* add_repeatable(CLI::App& command, const std::string& flag, std::vector<std::string>& values,
                            const std::string& help);
CLI::Option* add_size(CLI::App& command, const std::string& flag, std::size_t& bytes, const std::string& help);
CLI::Option* add_seconds(CLI::App& command, const std::string& flag, std::chrono::duration<double>& time,
                         const std::string& help);
CLI::Option* add_map_file(CLI::App& command, bool& map_file);
CLI::Option* add_threads(CLI::App& command, int& threads);

// The flags of every command that runs a model.
void add_execution_options(CLI::App& command, ModelOptions& model, RunOptions& run);

// Parses the arguments, which calls the chosen command. Returns the exit status.
int dispatch(CLI::App& app, int argc, char** argv);

// Calls `program`, and turns what it throws into a message and an exit status.
int report_failure(int (*program)(int, char**), int argc, char** argv);

}  // namespace flatrun::cli
