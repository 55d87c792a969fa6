#pragma once

#include <string>
#include <vector>

namespace flatrun {

// The folders of this process's cgroup (v1 or v2) and of those above it, for a controller such as "cpu".
// Files are read under `root`, which is "" outside tests.
std::vector<std::string> cgroup_folders(const std::string& controller, const std::string& root = "");

}  // namespace flatrun
