#pragma once

#include <string>
#include <vector>

#include "tools/cli/run_settings.h"

namespace flatrun::cli {

// Throws if `target`, which `flag` would write, is by any path a file that the command reads, or one of `others`.
void require_not_read(const std::string& flag, const std::string& target, const RunSettings& settings,
                      const std::vector<std::string>& others = {});

}  // namespace flatrun::cli
