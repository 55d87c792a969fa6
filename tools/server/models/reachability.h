#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::server {

using NameSet = std::set<std::string_view>;
using Crossable = std::function<bool(const NodeInfo& node, std::string_view from, const std::string& to)>;

// The seeds, and all the tensors that are computed from them, or that they are computed from.
NameSet downstream_of(const std::vector<NodeInfo>& nodes, NameSet seeds, const Crossable& crossable = nullptr);
NameSet upstream_of(const std::vector<NodeInfo>& nodes, NameSet seeds);

}  // namespace flatrun::server
