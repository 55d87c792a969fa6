#include "runtime/execute/run_control.h"

namespace flatrun::runtime {

RunControl::RunControl(const RunOptions& options)
    : options_(options), interruption_(options.timeout, options.is_cancelled) {
  if (options.timeout.count() > 0 || options.is_cancelled) scope_.emplace(&interruption_);
  if (options.profile == nullptr) return;
  start_ = std::chrono::steady_clock::now();
  options.profile->clear();
}

}  // namespace flatrun::runtime
