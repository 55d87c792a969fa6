#include "tools/server/batching.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

namespace flatrun::server {
namespace {

using Jobs = std::span<Job* const>;
using Parts = std::vector<NamedTensors>;

// Of a result's largest element. Kernels round differently for different batch sizes, most of all in 16 bits.
constexpr double kTrialTolerance = 1e-2;

BatchVerdicts::Names names_of(const Request& request) {
  BatchVerdicts::Names names{{}, request.outputs};
  for (const auto& [name, tensor] : request.inputs) names.first.push_back(name);
  return names;
}

Tensor with_rows(const Tensor& like, std::int64_t rows) {
  Shape shape = like.shape();
  shape[0] = rows;
  return {like.dtype(), shape};
}

void copy_rows(const Tensor& from, std::int64_t first, std::int64_t count, Tensor& to, std::int64_t at) {
  if (from.size() == 0) return;
  if (from.dtype() == DType::kString) {
    const std::int64_t row = std::ssize(from.values<std::string>()) / from.shape()[0];
    std::ranges::copy(from.values<std::string>().subspan(first * row, count * row),
                      to.values<std::string>().begin() + at * row);
    return;
  }
  const std::size_t row = from.byte_size() / from.shape()[0];
  std::memcpy(static_cast<char*>(to.data()) + at * row, static_cast<const char*>(from.data()) + first * row,
              count * row);
}

NamedTensors run(Jobs jobs, const NamedTensors& inputs) {
  const auto is_unwanted = [jobs] {
    return std::ranges::all_of(jobs, [](Job* job) { return job->is_abandoned.load(); });
  };
  const Request& request = jobs[0]->request;
  return request.model->model.run(inputs, request.outputs, {.is_cancelled = is_unwanted});
}

// Whether all succeed.
bool run_apart(Jobs jobs) {
  bool succeeded = true;
  for (Job* job : jobs) {
    try {
      job->outcome = run({&job, 1}, job->request.inputs);
    } catch (const std::exception&) {
      job->outcome = current_failure();
      succeeded = false;
    }
  }
  return succeeded;
}

// Each job's rows of the results. Nothing if a result does not have one row for each row of the inputs.
std::optional<Parts> run_joined(Jobs jobs) {
  std::vector<std::int64_t> starts{0};
  for (const Job* job : jobs) starts.push_back(starts.back() + job->request.inputs.begin()->second.shape()[0]);
  const auto rows = [&](std::size_t i) { return starts[i + 1] - starts[i]; };
  NamedTensors inputs;
  for (const auto& [name, like] : jobs[0]->request.inputs) {
    Tensor& joined = inputs[name] = with_rows(like, starts.back());
    for (std::size_t i = 0; i < jobs.size(); ++i)
      copy_rows(jobs[i]->request.inputs.at(name), 0, rows(i), joined, starts[i]);
  }
  Parts parts(jobs.size());
  for (const auto& [name, joined] : run(jobs, inputs)) {
    if (joined.shape().empty() || joined.shape()[0] != starts.back()) return std::nullopt;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      copy_rows(joined, starts[i], rows(i), parts[i][name] = with_rows(joined, rows(i)), 0);
    }
  }
  return parts;
}

bool is_close(const Tensor& a, const Tensor& b) {
  if (a.type() != b.type()) return false;
  if (a.dtype() == DType::kString) return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
  const Tensor left = a.to(DType::kFloat64);
  const Tensor right = b.to(DType::kFloat64);
  double largest = 0;
  for (const double x : left.values<double>()) largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
  return std::ranges::equal(left.values<double>(), right.values<double>(), [&](double x, double y) {
    return x == y || std::abs(x - y) <= kTrialTolerance * largest || (std::isnan(x) && std::isnan(y));
  });
}

// Whether a joined run gives the results that the jobs got apart. Nothing if it was cut short.
std::optional<bool> joined_run_agrees(Jobs jobs) try {
  const std::optional<Parts> parts = run_joined(jobs);
  return parts && std::ranges::equal(jobs, *parts, [](const Job* job, const NamedTensors& part) {
           return std::ranges::equal(std::get<NamedTensors>(job->outcome), part,
                                     [](const auto& a, const auto& b) { return is_close(a.second, b.second); });
         });
} catch (const std::exception&) {
  return current_failure().cause() == Cause::kBadRequest ? std::optional(false) : std::nullopt;
}

// Shapes cannot show whether a model mixes rows, or whether axis 0 of a result only happens to match. So the first
// batch is run both ways.
void hold_trial(Jobs jobs) {
  const std::optional<bool> agrees = run_apart(jobs) ? joined_run_agrees(jobs) : std::nullopt;
  if (!agrees) return;
  const Request& request = jobs[0]->request;
  request.model->batch_verdicts.record(names_of(request), *agrees);
  if (!*agrees)
    log(fmt::format("model '{}' answers a batch differently, so such requests run alone", request.model->name));
}

// A failure may be one job's fault, so it is not passed on.
bool answer_together(Jobs jobs) try {
  std::optional<Parts> parts = run_joined(jobs);
  if (!parts) return false;
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i]->outcome = std::move((*parts)[i]);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

std::int64_t batch_rows(const Request& request) {
  if (request.inputs.empty() || request.model->batch_verdicts.find(names_of(request)) == false) return 0;
  const auto rows = [](const auto& input) { return input.second.shape().empty() ? 0 : input.second.shape()[0]; };
  const std::int64_t first = rows(*request.inputs.begin());
  return std::ranges::all_of(request.inputs, [&](const auto& input) { return rows(input) == first; }) ? first : 0;
}

bool can_join(const Request& a, const Request& b) {
  const auto row_shape = [](const Tensor& tensor) { return std::span(tensor.shape()).subspan(1); };
  return a.model == b.model && a.outputs == b.outputs &&
         std::ranges::equal(a.inputs, b.inputs, [&](const auto& x, const auto& y) {
           return x.first == y.first && x.second.dtype() == y.second.dtype() &&
                  std::ranges::equal(row_shape(x.second), row_shape(y.second));
         });
}

bool run_jobs(Jobs jobs) {
  const Request& request = jobs[0]->request;
  const std::optional<bool> joinable = jobs.size() > 1 ? request.model->batch_verdicts.find(names_of(request)) : false;
  if (!joinable.has_value()) {
    hold_trial(jobs);
  } else if (*joinable && answer_together(jobs)) {
    return true;
  } else {
    run_apart(jobs);
  }
  return false;
}

}  // namespace flatrun::server
