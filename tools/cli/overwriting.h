#pragma once

#include <string>
#include <vector>

#include "tools/cli/job.h"

namespace flatrun::cli {

// Throws if `target`, which `flag` would write, is by any path a file that the job reads, or one of `others`.
void require_not_read(const std::string& flag, const std::string& target, const Job& job,
                      const std::vector<std::string>& others = {});

}  // namespace flatrun::cli
