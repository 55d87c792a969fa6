#pragma once

#include <memory>

#include "tools/server/base/clock.h"

namespace flatrun::server {

// Takes SIGTERM and SIGINT on a thread of its own, since their default action does nothing to process 1. It ends the
// process itself: at a second signal, when the time is up, or at once if nothing is served yet.
class StopSignal {
 public:
  // Both count from the signal, and leave room within the 30 s that Kubernetes gives, of which a preStop pause takes 5.
  static constexpr Seconds kTimeForRuns{20};
  static constexpr Seconds kTimeToEnd{23};

  // Make it before any other thread.
  StopSignal();

  // From now on, the first signal is left to wait().
  void start_serving() const;
  void wait() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace flatrun::server
