#pragma once

#include "flatrun/model.h"

namespace flatrun::runtime::generate {

// Shares one call's timeout among its runs.
class Deadline {
 public:
  // The options must outlive it.
  explicit Deadline(const RunOptions& options);

  // For a run that starts now. It allocates nothing.
  RunOptions for_run() const;

 private:
  const RunOptions& options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace flatrun::runtime::generate
