#pragma once

#include <chrono>
#include <thread>

namespace flatrun::cli {

// The library cannot stop a GPU's queued work. This ends the process if it is still alive a second after a timeout.
class Watchdog {
 public:
  // Does nothing for 0.
  explicit Watchdog(std::chrono::duration<double> timeout);

 private:
  std::jthread thread_;
};

}  // namespace flatrun::cli
