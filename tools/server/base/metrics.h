#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tools/server/base/clock.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {

// Of requests, at this moment.
struct Load {
  std::size_t queued = 0;
  std::size_t running = 0;
};

// What /metrics shows. Only loaded models have series of their own, so requests cannot add to them without end.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void add_model(const std::string& name);
  void forget_model(const std::string& name);

  // Counts and times an inference request. `model` is read after `answer`, which may set it.
  template <class Answer>
  auto measure(std::string_view protocol, const std::string& model, const Answer& answer) {
    const Clock::time_point start = Clock::now();
    try {
      auto response = answer();
      count_request(protocol, model, std::nullopt, Clock::now() - start);
      return response;
    } catch (const std::exception&) {
      const Failure failure = current_failure();
      count_request(protocol, model, failure.cause(), Clock::now() - start);
      throw Failure(failure);
    }
  }

  void count_wait(const std::string& model, Seconds wait);
  void count_run(const std::string& model, std::size_t requests);

  // In Prometheus's text format.
  std::string text(const Load& load, std::size_t bytes_in_flight);

 private:
  struct State;

  void count_request(std::string_view protocol, const std::string& model, std::optional<Cause> cause, Seconds time);

  std::unique_ptr<State> state_;
};

}  // namespace flatrun::server
