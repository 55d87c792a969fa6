#include "tools/server/scheduling/scheduler.h"

#include <algorithm>
#include <utility>

#include "tools/server/scheduling/batching.h"

namespace flatrun::server {
namespace {

constexpr Seconds kPollInterval{0.05};  // for a client that has left
constexpr Seconds kLongestWait{3600};   // so that no clock overflows

}  // namespace

struct Scheduler::Ticket {
  Job job;
  std::int64_t rows = 0;  // 0: it runs alone
  Clock::time_point queued_at = Clock::now();
  bool is_done = false;
  std::condition_variable done;
};

Scheduler::Scheduler(const SchedulerOptions& options, Metrics& metrics) : options_(options), metrics_(metrics) {
  try {
    for (int i = 0; i < options.workers; ++i) workers_.emplace_back([this] { work(); });
  } catch (...) {
    drain({});
    throw;
  }
}

void Scheduler::check_room() const {
  const Lock lock(mutex_);
  require_room();
}

void Scheduler::require_room() const {
  if (draining_) refuse(Cause::kDraining, "the server is shutting down");
  // A request that an idle worker is about to take does not count as waiting.
  if (std::ssize(queue_) >= options_.max_queue + options_.workers - busy_workers_) {
    refuse(Cause::kOverloaded, "the queue is full; try again later");
  }
}

NamedTensors Scheduler::infer(Request request, const Client& client) {
  const Seconds timeout = options_.timeout > Seconds(0) ? std::min(options_.timeout, client.timeout) : client.timeout;
  const auto time_left = [&] { return timeout - Seconds(Clock::now() - client.arrival); };
  const auto ticket = std::make_shared<Ticket>();
  if (options_.max_batch > 1) ticket->rows = batch_rows(request);
  ticket->job.request = std::move(request);

  Lock lock(mutex_);
  require_room();
  queue_.push_back(ticket);
  changed_.notify_one();
  for (bool has_left = false; !ticket->is_done;) {
    if (const bool is_late = time_left() <= Seconds(0); is_late || has_left || Clock::now() >= cutoff_) {
      ticket->job.is_abandoned = true;
      queue_.remove(ticket);
      if (is_late) refuse(Cause::kTimeout, "the request timed out after {:g} s", timeout.count());
      if (has_left) refuse(Cause::kCancelled, "the client has disconnected");
      refuse(Cause::kDraining, "the server is shutting down, and cannot wait for this request");
    }
    if (ticket->done.wait_for(lock, std::min(time_left(), kPollInterval), [&] { return ticket->is_done; })) break;
    lock.unlock();
    has_left = client.has_left();
    lock.lock();
  }
  lock.unlock();
  if (const auto* failure = std::get_if<Failure>(&ticket->job.outcome)) throw Failure(*failure);
  return std::get<NamedTensors>(std::move(ticket->job.outcome));
}

void Scheduler::drain(Seconds patience) {
  {
    const Lock lock(mutex_);
    draining_ = true;
    cutoff_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(patience);
  }
  changed_.notify_all();
  workers_.clear();
}

bool Scheduler::is_draining() const {
  const Lock lock(mutex_);
  return draining_;
}

Load Scheduler::load() const {
  const Lock lock(mutex_);
  return {.queued = queue_.size(), .running = running_};
}

void Scheduler::work() {
  while (true) {
    const Batch batch = wait_for_batch();  // may be the last to hold a model, so it must outlive the lock
    if (batch.empty()) return;
    run(batch);
    const Lock lock(mutex_);
    --busy_workers_;
    running_ -= batch.size();
    for (const auto& ticket : batch) {
      ticket->is_done = true;
      ticket->done.notify_one();
    }
  }
}

Scheduler::Batch Scheduler::wait_for_batch() {
  Lock lock(mutex_);
  while (!queue_.empty() || !draining_) {
    if (Batch batch = take_ready_batch(); !batch.empty()) {
      ++busy_workers_;
      running_ += batch.size();
      if (!queue_.empty()) changed_.notify_one();  // another worker must now watch the oldest request's delay
      return batch;
    }
    const Seconds until_due =
        queue_.empty() ? kLongestWait : options_.batch_delay - Seconds(Clock::now() - queue_.front()->queued_at);
    changed_.wait_for(lock, std::min(until_due, kLongestWait));
  }
  return {};
}

// Requests stay in the queue until their batch is full or due, so that idle workers do not split them up.
Scheduler::Batch Scheduler::take_ready_batch() {
  const Clock::time_point now = Clock::now();
  for (auto first = queue_.begin(); first != queue_.end(); ++first) {
    const Ticket& leader = **first;
    Batch batch{*first};
    std::int64_t room = leader.rows == 0 ? 0 : options_.max_batch - leader.rows;
    for (auto other = std::next(first); other != queue_.end() && room > 0; ++other) {
      const Ticket& follower = **other;
      if (follower.rows > 0 && follower.rows <= room && can_join(leader.job.request, follower.job.request)) {
        batch.push_back(*other);
        room -= follower.rows;
      }
    }
    if (room <= 0 || draining_ || now - leader.queued_at >= options_.batch_delay) {
      for (const auto& ticket : batch) queue_.remove(ticket);
      return batch;
    }
  }
  return {};
}

void Scheduler::run(const Batch& batch) try {
  const std::string& model = batch[0]->job.request.model->name;
  std::vector<Job*> jobs;
  for (const auto& ticket : batch) {
    jobs.push_back(&ticket->job);
    metrics_.count_wait(model, Clock::now() - ticket->queued_at);
  }
  if (run_jobs(jobs)) return metrics_.count_run(model, jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) metrics_.count_run(model, 1);
} catch (const std::exception&) {
  for (const auto& ticket : batch) ticket->job.outcome = current_failure();
}

}  // namespace flatrun::server
