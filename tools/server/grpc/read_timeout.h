#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "tools/server/base/clock.h"

namespace flatrun::server {

// Puts a time limit on reads that have none of their own.
class ReadTimeout {
 public:
  explicit ReadTimeout(Seconds limit);

  // Calls `read`, which must not throw. If that takes too long, `cancel` is called from another thread.
  bool watch(const std::function<bool()>& read, const std::function<void()>& cancel);

  // From now on, any read takes too long.
  void expire();

 private:
  struct Read {
    Clock::time_point start;
    const std::function<void()>& cancel;
  };

  void patrol(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any stopped_;
  Seconds limit_;
  std::list<Read> reads_;
  std::jthread thread_;
};

}  // namespace flatrun::server
