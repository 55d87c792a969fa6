#include "tools/server/base/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>
#include <mutex>
#include <set>

namespace flatrun::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

std::string label_of(Cause cause) {
  switch (cause) {
    case Cause::kNotFound:
      return "not_found";
    case Cause::kTooLarge:
      return "too_large";
    case Cause::kOverloaded:
      return "overloaded";
    case Cause::kDraining:
      return "draining";
    case Cause::kTimeout:
      return "timeout";
    case Cause::kCancelled:
      return "cancelled";
    case Cause::kInternal:
      return "internal";
    default:
      return "bad_request";
  }
}

}  // namespace

struct Metrics::State {
  struct Series {
    Histogram& duration;
    Histogram& wait;
    Histogram& batch_size;
    std::set<Counter*> requests;
  };

  Series* find(const std::string& model) {
    const auto found = models.find(model);
    return found == models.end() ? nullptr : &found->second;
  }

  Family<Histogram>& histograms(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }

  Gauge& gauge(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add({});
  }

  prometheus::Registry registry;
  Family<Counter>& requests =
      prometheus::BuildCounter().Name("flatrun_requests_total").Help("Inference requests").Register(registry);
  Family<Histogram>& durations = histograms("flatrun_request_duration_seconds", "Time to answer a successful request");
  Family<Histogram>& waits = histograms("flatrun_queue_duration_seconds", "Time that a request waited for a worker");
  Family<Histogram>& batch_sizes = histograms("flatrun_batch_size", "Requests served by one run");
  Gauge& queued = gauge("flatrun_queued_requests", "Requests that wait for a worker");
  Gauge& running = gauge("flatrun_running_requests", "Requests that a worker is running");
  Gauge& in_flight = gauge("flatrun_in_flight_bytes", "Memory that requests and their answers hold");
  std::mutex mutex;  // keeps a series from being removed while it is in use
  std::map<std::string, Series> models;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}

Metrics::~Metrics() = default;

void Metrics::add_model(const std::string& name) {
  const Histogram::BucketBoundaries seconds{1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05,
                                            0.1,  0.25,   0.5,  1,    2.5,    5,    10,   30};
  const Histogram::BucketBoundaries sizes{1, 2, 4, 8, 16, 32, 64, 128};
  const prometheus::Labels labels{{"model", name}};
  const std::scoped_lock lock(state_->mutex);
  state_->models.try_emplace(name, state_->durations.Add(labels, seconds), state_->waits.Add(labels, seconds),
                             state_->batch_sizes.Add(labels, sizes));
}

void Metrics::forget_model(const std::string& name) {
  const std::scoped_lock lock(state_->mutex);
  const State::Series& series = state_->models.at(name);
  state_->durations.Remove(&series.duration);
  state_->waits.Remove(&series.wait);
  state_->batch_sizes.Remove(&series.batch_size);
  for (Counter* counter : series.requests) state_->requests.Remove(counter);
  state_->models.erase(name);
}

void Metrics::count_request(std::string_view protocol, const std::string& model, std::optional<Cause> cause,
                            Seconds time) {
  const std::scoped_lock lock(state_->mutex);
  State::Series* series = state_->find(model);
  Counter& counter = state_->requests.Add({{"model", series == nullptr ? "" : model},
                                           {"protocol", std::string(protocol)},
                                           {"status", cause ? label_of(*cause) : "ok"}});
  counter.Increment();
  if (series == nullptr) return;
  series->requests.insert(&counter);
  if (!cause) series->duration.Observe(time.count());
}

void Metrics::count_wait(const std::string& model, Seconds wait) {
  const std::scoped_lock lock(state_->mutex);
  if (State::Series* series = state_->find(model)) series->wait.Observe(wait.count());
}

void Metrics::count_run(const std::string& model, std::size_t requests) {
  const std::scoped_lock lock(state_->mutex);
  if (State::Series* series = state_->find(model)) series->batch_size.Observe(static_cast<double>(requests));
}

std::string Metrics::text(const Load& load, std::size_t bytes_in_flight) {
  const std::scoped_lock lock(state_->mutex);
  state_->queued.Set(static_cast<double>(load.queued));
  state_->running.Set(static_cast<double>(load.running));
  state_->in_flight.Set(static_cast<double>(bytes_in_flight));
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(state_->registry.Collect());
}

}  // namespace flatrun::server
