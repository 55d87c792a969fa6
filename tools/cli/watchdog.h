#pragma once

#include <chrono>
#include <thread>

namespace flatrun::cli {

// The library looks at a timeout only between kernels. This ends the process if it is still alive a second after one.
class Watchdog {
 public:
  // Does nothing for 0.
  explicit Watchdog(std::chrono::duration<double> timeout);

 private:
  std::jthread thread_;
};

}  // namespace flatrun::cli
