#pragma once

#include <string>
#include <vector>

namespace flatrun::cli {

// The names of a classifier's classes: one on each line, or a JSON array, or a JSON object with their numbers for keys.
std::vector<std::string> load_labels(const std::string& path, const std::string& encoding);

}  // namespace flatrun::cli
