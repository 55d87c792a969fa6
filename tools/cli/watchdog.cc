#include "tools/cli/watchdog.h"

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "tools/cli/exit_status.h"

namespace flatrun::cli {

Watchdog::Watchdog(std::chrono::duration<double> timeout) {
  if (timeout.count() == 0 || timeout > std::chrono::years(1)) return;
  thread_ = std::jthread([timeout](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, timeout + std::chrono::seconds(1), [] { return false; });
    if (stop.stop_requested()) return;
    std::fprintf(stderr, "flatrun: the run exceeded its timeout of %g s\n", timeout.count());
    std::_Exit(kFailed);
  });
}

}  // namespace flatrun::cli
