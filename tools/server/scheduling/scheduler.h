#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "tools/server/base/metrics.h"
#include "tools/server/scheduling/request.h"

namespace flatrun::server {

struct SchedulerOptions {
  int workers = 1;
  int max_queue = 128;
  int max_batch = 1;       // rows
  Seconds batch_delay{0};  // how long a request waits for others to join it
  Seconds timeout{0};      // 0: none
};

// One queue and its workers, for all models and both protocols. Requests are served in order of arrival.
class Scheduler {
 public:
  Scheduler(const SchedulerOptions& options, Metrics& metrics);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { drain({}); }

  // Throws what infer() would if the queue is full or closed, and so saves decoding the request.
  void check_room() const;

  // Waits for the results. If the time runs out or the client leaves, it throws at once, and the run stops.
  NamedTensors infer(Request request, const Client& client);

  // Refuses new requests, and waits for the others. Those that take longer than this are refused too.
  void drain(Seconds patience);

  bool is_draining() const;
  Load load() const;

 private:
  struct Ticket;
  using Batch = std::vector<std::shared_ptr<Ticket>>;
  using Lock = std::unique_lock<std::mutex>;

  void require_room() const;
  void work();
  // Empty once the queue is drained.
  Batch wait_for_batch();
  Batch take_ready_batch();
  void run(const Batch& batch);

  const SchedulerOptions options_;
  Metrics& metrics_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Ticket>> queue_;
  int busy_workers_ = 0;
  std::size_t running_ = 0;
  bool draining_ = false;
  Clock::time_point cutoff_ = Clock::time_point::max();  // of draining
  std::vector<std::jthread> workers_;
};

}  // namespace flatrun::server
