#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>

namespace flatrun::server {

// A thread for each connection. A connection holds its thread even while it is idle or queued, so a small pool would
// leave health checks waiting behind them. So can cpp-httplib's growing pool, when two arrive and one thread is idle.
class ConnectionThreads {
 public:
  // False if there are too many, or they have been stopped.
  bool start(std::function<void()> serve);

  std::stop_token stop_token() const { return stop_.get_token(); }

  // Waits until all have ended.
  void stop();

 private:
  void run(const std::function<void()>& serve);

  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable ended_;
  int count_ = 0;
};

}  // namespace flatrun::server
