#pragma once

#include <initializer_list>
#include <string>
#include <unordered_map>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::cli {

// What a model says of its tensors, by name.
class DeclaredTensors {
 public:
  DeclaredTensors(std::initializer_list<std::vector<TensorInfo>> lists) {
    for (const std::vector<TensorInfo>& tensors : lists) {
      for (const TensorInfo& info : tensors) by_name_.emplace(info.name, info);
    }
  }

  bool contains(const std::string& name) const { return by_name_.contains(name); }

  // Only the name if it is not among them.
  TensorInfo of(const std::string& name) const { return contains(name) ? by_name_.at(name) : TensorInfo{name}; }

 private:
  std::unordered_map<std::string, TensorInfo> by_name_;
};

}  // namespace flatrun::cli
