#pragma once

#include <memory>
#include <optional>
#include <string>

namespace flatrun::graph {

// A map from names to ids. It hides Boost's flat map, whose header is slow to compile. std::unordered_map would miss
// the cache several times for each name of a large graph.
class NameIndex {
 public:
  NameIndex();
  NameIndex(const NameIndex& other);
  NameIndex(NameIndex&& other) noexcept;
  NameIndex& operator=(NameIndex other) noexcept;
  ~NameIndex();

  // False if the name is taken.
  bool add(const std::string& name, int id);
  std::optional<int> find(const std::string& name) const;

 private:
  struct Map;

  std::unique_ptr<Map> map_;
};

}  // namespace flatrun::graph
