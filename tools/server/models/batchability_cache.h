#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "flatrun/tensor.h"

namespace flatrun::server {

// What Model::treats_rows_alone has said of one model.
class BatchabilityCache {
 public:
  // The shapes of the inputs, and the names of the outputs.
  using Question = std::pair<std::map<std::string, Shape>, std::vector<std::string>>;

  std::optional<bool> find(const Question& question) const;

  // Returns whether this is the first "no".
  bool record(const Question& question, bool verdict);

 private:
  mutable std::mutex mutex_;
  std::map<Question, bool> verdicts_;
  bool has_refused_ = false;
};

}  // namespace flatrun::server
