#include "runtime/generate/names.h"

#include <algorithm>

#include "graph/base/check.h"

namespace flatrun::runtime::generate {

const TensorInfo* find_named(const std::vector<TensorInfo>& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  return found == tensors.end() ? nullptr : &*found;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMostShown = 4;
  if (names.empty()) return "none";
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), kMostShown); ++i)
    list += text("{}'{}'", i == 0 ? "" : ", ", names[i]);
  return names.size() > kMostShown ? text("{} and {} more", list, names.size() - kMostShown) : list;
}

std::string listed(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names;
  for (const TensorInfo& tensor : tensors) names.push_back(tensor.name);
  return listed(names);
}

}  // namespace flatrun::runtime::generate
