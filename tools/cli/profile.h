// The steps of a run, for people and for other programs.
#pragma once

#include <string>
#include <vector>

#include "flatrun/model.h"
#include "tools/cli/json.h"

namespace flatrun::cli {

// Each step, then the total of each kernel.
void print_profile(const std::vector<StepProfile>& steps);

Json profile_as_json(const std::vector<StepProfile>& steps);

// In the Trace Event format, which Perfetto and Chrome open.
void save_trace(const std::vector<StepProfile>& steps, const std::string& path);

}  // namespace flatrun::cli
