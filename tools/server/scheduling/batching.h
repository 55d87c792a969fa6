// Running several requests as one, joined along axis 0.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <variant>

#include "tools/server/base/failure.h"
#include "tools/server/scheduling/request.h"

namespace flatrun::server {

// A request on its way through a worker.
struct Job {
  Request request;
  std::atomic<bool> is_abandoned = false;  // set from another thread, and stops the run
  std::variant<NamedTensors, Failure> outcome;
};

// The number of rows that all its inputs have; 0 if it cannot be part of a batch.
std::int64_t batch_rows(const Request& request);

// Whether they agree on everything but the number of rows.
bool can_join(const Request& a, const Request& b);

// Gives each job the outcome that it would have alone. Returns whether one run served them all.
bool run_jobs(std::span<Job* const> jobs);

}  // namespace flatrun::server
