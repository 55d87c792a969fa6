#include "tools/server/http/connection_threads.h"

#include <fmt/format.h>

#include <system_error>
#include <thread>

#include "tools/server/admission/admission.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {

bool ConnectionThreads::start(std::function<void()> serve) {
  const std::scoped_lock lock(mutex_);
  if (count_ == kMostClients || stop_.stop_requested()) return false;
  try {
    std::thread([this, serve = std::move(serve)] { run(serve); }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  ++count_;
  return true;
}

void ConnectionThreads::stop() {
  stop_.request_stop();
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return count_ == 0; });
}

void ConnectionThreads::run(const std::function<void()>& serve) {
  try {
    serve();
  } catch (const std::exception& error) {
    log(fmt::format("a connection failed: {}", error.what()));
  }
  const std::scoped_lock lock(mutex_);
  --count_;
  ended_.notify_all();
}

}  // namespace flatrun::server
