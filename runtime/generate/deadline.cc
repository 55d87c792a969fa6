#include "runtime/generate/deadline.h"

#include <algorithm>
#include <functional>

namespace flatrun::runtime::generate {

Deadline::Deadline(const RunOptions& options) : options_(options) {}

RunOptions Deadline::for_run() const {
  RunOptions run{.timeout = options_.timeout, .profile = options_.profile};
  if (options_.is_cancelled) run.is_cancelled = std::cref(options_.is_cancelled);
  if (options_.observe) run.observe = std::cref(options_.observe);
  if (run.timeout.count() > 0) {
    const std::chrono::duration<double> left = run.timeout - (std::chrono::steady_clock::now() - start_);
    run.timeout = std::max<std::chrono::duration<double>>(left, std::chrono::nanoseconds(1));  // 0 would be no limit
  }
  return run;
}

}  // namespace flatrun::runtime::generate
