#include "tools/server/grpc/read_timeout.h"

namespace flatrun::server {
namespace {

constexpr auto kInterval = std::chrono::milliseconds(250);

}  // namespace

ReadTimeout::ReadTimeout(Seconds limit)
    : limit_(limit), thread_([this](const std::stop_token& stop) { patrol(stop); }) {}

bool ReadTimeout::watch(const std::function<bool()>& read, const std::function<void()>& cancel) {
  std::unique_lock lock(mutex_);
  const auto place = reads_.insert(reads_.end(), {Clock::now(), cancel});
  lock.unlock();
  const bool succeeded = read();
  lock.lock();
  reads_.erase(place);
  return succeeded;
}

void ReadTimeout::expire() {
  const std::scoped_lock lock(mutex_);
  limit_ = {};
}

void ReadTimeout::patrol(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    for (const Read& read : reads_) {
      if (Clock::now() - read.start >= limit_) read.cancel();
    }
  }
}

}  // namespace flatrun::server
