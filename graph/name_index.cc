#include "graph/name_index.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace flatrun::graph {

struct NameIndex::Map : boost::unordered_flat_map<std::string, int> {};

NameIndex::NameIndex() : map_(std::make_unique<Map>()) {}
NameIndex::NameIndex(const NameIndex& other) : map_(std::make_unique<Map>(*other.map_)) {}
NameIndex::NameIndex(NameIndex&& other) noexcept = default;
NameIndex::~NameIndex() = default;

NameIndex& NameIndex::operator=(NameIndex other) noexcept {
  map_.swap(other.map_);
  return *this;
}

bool NameIndex::add(const std::string& name, int id) { return map_->try_emplace(name, id).second; }

std::optional<int> NameIndex::find(const std::string& name) const {
  const auto found = map_->find(name);
  return found == map_->end() ? std::nullopt : std::optional(found->second);
}

}  // namespace flatrun::graph
