#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>

#include "tools/server/base/clock.h"

namespace flatrun::server {

// Bounds the memory that requests and their answers take outside a run, over all connections. A request that finds no
// room waits, and its client with it. One request at a time may go past the limit, since uploads that each hold a part
// would otherwise wait for each other.
class ByteBudget {
 public:
  class Share;

  // A request of up to this size does not wait for larger ones.
  static constexpr std::size_t kSmall = std::size_t{64} << 10;

  ByteBudget(std::size_t limit, std::size_t most_per_request, Seconds longest_wait)
      : limit_(limit), most_per_request_(most_per_request), longest_wait_(longest_wait) {}

  std::size_t used() const;

  // From now on, a request that would have to wait is refused.
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool admits(const Share& share);
  void wait_for_room(Share& share, Lock& lock);
  void hang_up_on_slow_clients();
  void resize(Share& share, std::size_t bytes);

  const std::size_t limit_;
  const std::size_t most_per_request_;
  const Seconds longest_wait_;
  mutable std::mutex mutex_;
  std::condition_variable freed_;
  std::list<Share*> shares_;
  std::list<const Share*> waiting_;  // in order of arrival
  const Share* overdrawn_ = nullptr;
  std::size_t used_ = 0;
  std::size_t unread_ = 0;     // the part of it that answers hold
  std::size_t untrimmed_ = 0;  // freed by large requests, and perhaps still with the allocator
  Clock::time_point last_look_;
  bool is_closed_ = false;
};

// What one request holds.
class ByteBudget::Share {
 public:
  // `hang_up` is called from another thread, if the client is slow while others wait for its room.
  Share(ByteBudget& budget, std::function<void()> hang_up);
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share();

  // Call it before allocating. It throws if the request is too large, or no room comes in time.
  void add(std::size_t bytes);
  void remove(std::size_t bytes);

  // Exchanges all that it holds for results, which exist already. No request starts while answers fill the limit.
  void hold_answer(std::size_t bytes);

  // Calls `transfer`, whose time is the client's fault, unless it makes good progress.
  void await_client(const std::function<void()>& transfer);
  void note_progress(std::size_t bytes) { moved_ += bytes; }

 private:
  friend class ByteBudget;

  ByteBudget& budget_;
  std::function<void()> hang_up_;
  std::list<Share*>::iterator place_;
  std::size_t held_ = 0;
  std::size_t most_held_ = 0;
  std::size_t wanted_ = 0;  // what it will hold once it has been admitted
  std::size_t unread_ = 0;
  std::atomic<bool> awaits_client_ = false;
  std::atomic<std::size_t> moved_ = 0;  // since the last look
  Seconds delay_{0};                    // how long its client has kept others waiting
};

}  // namespace flatrun::server
