#include "tools/server/models/reachability.h"

#include <map>
#include <utility>

namespace flatrun::server {
namespace {

using Side = std::vector<std::string> NodeInfo::*;

NameSet reachable(const std::vector<NodeInfo>& nodes, NameSet seeds, Side from, Side to, const Crossable& crossable) {
  if (seeds.empty()) return {};
  std::multimap<std::string_view, const NodeInfo*> neighbours;
  for (const NodeInfo& node : nodes) {
    for (const std::string& name : node.*from) {
      if (!name.empty()) neighbours.emplace(name, &node);
    }
  }
  for (std::vector<std::string_view> pending(seeds.begin(), seeds.end()); !pending.empty();) {
    auto [neighbour, end] = neighbours.equal_range(pending.back());
    for (pending.pop_back(); neighbour != end; ++neighbour) {
      const auto& [origin, node] = *neighbour;
      for (const std::string& name : node->*to) {
        if ((!crossable || crossable(*node, origin, name)) && seeds.insert(name).second) pending.emplace_back(name);
      }
    }
  }
  return seeds;
}

}  // namespace

NameSet downstream_of(const std::vector<NodeInfo>& nodes, NameSet seeds, const Crossable& crossable) {
  return reachable(nodes, std::move(seeds), &NodeInfo::inputs, &NodeInfo::outputs, crossable);
}

NameSet upstream_of(const std::vector<NodeInfo>& nodes, NameSet seeds) {
  return reachable(nodes, std::move(seeds), &NodeInfo::outputs, &NodeInfo::inputs, nullptr);
}

}  // namespace flatrun::server
