#pragma once

#include <chrono>
#include <optional>

#include "flatrun/model.h"
#include "graph/base/interruption_source.h"

namespace flatrun::runtime {

// Puts the calling thread under a run's options, which must outlive it.
class RunControl {
 public:
  explicit RunControl(const RunOptions& options);

  const RunOptions& options() const { return options_; }

  // Throws if the run has passed its timeout or was cancelled.
  void check_wanted() const {
    if (scope_) check_interruption();
  }

  // Only for a run with a profile.
  std::chrono::duration<double, std::milli> elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  const RunOptions& options_;
  std::chrono::steady_clock::time_point start_;
  Interruption interruption_;
  std::optional<Interruption::Scope> scope_;
};

}  // namespace flatrun::runtime
