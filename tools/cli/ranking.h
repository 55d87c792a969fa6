// The best classes of a classifier's results.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/cli/results.h"

namespace flatrun::cli {

// Ranks each output of floats along its last axis or, with labels, each that has as many classes as there are labels.
class Ranking {
 public:
  Ranking(const Results& results, std::int64_t count, std::vector<std::string> labels);

  void print() const;

  // With NAME.index, NAME.score and NAME.label in place of each ranked output.
  Results as_results() const;

 private:
  bool is_ranked(const Tensor& tensor) const;
  Results top(const Result& result) const;

  const Results& results_;
  std::int64_t count_;
  std::vector<std::string> labels_;
};

}  // namespace flatrun::cli
