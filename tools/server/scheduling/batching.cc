#include "tools/server/scheduling/batching.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "graph/tensor/split_concat.h"

namespace flatrun::server {
namespace {

using Jobs = std::span<Job* const>;
using Parts = std::vector<NamedTensors>;

std::int64_t rows_of(const Job* job) { return job->request.inputs.begin()->second.shape()[0]; }

BatchabilityCache::Question question_of(const Request& request, std::int64_t rows) {
  BatchabilityCache::Question question{{}, request.outputs};
  for (const auto& [name, tensor] : request.inputs) (question.first[name] = tensor.shape())[0] = rows;
  return question;
}

RunOptions until_abandoned(Jobs jobs) {
  return {
      .is_cancelled = [jobs] { return std::ranges::all_of(jobs, [](Job* job) { return job->is_abandoned.load(); }); }};
}

NamedTensors run(Jobs jobs, const NamedTensors& inputs) {
  const Request& request = jobs[0]->request;
  return request.model->model.run(inputs, request.outputs, until_abandoned(jobs));
}

void run_apart(Jobs jobs) {
  for (Job* job : jobs) {
    try {
      job->outcome = run({&job, 1}, job->request.inputs);
    } catch (const std::exception&) {
      job->outcome = current_failure();
    }
  }
}

// For inputs like those of the jobs, with that many rows.
bool treats_rows_alone(Jobs jobs, std::int64_t rows) {
  const ServedModel& served = *jobs[0]->request.model;
  const BatchabilityCache::Question question = question_of(jobs[0]->request, rows);
  if (const std::optional<bool> known = served.batchability.find(question)) return *known;
  const bool verdict = served.model.treats_rows_alone(question.first, question.second, until_abandoned(jobs));
  if (served.batchability.record(question, verdict)) {
    log(
        fmt::format("model '{}' runs requests alone where its graph does not prove that each row of the results "
                    "depends on that row only, as for '{}' of shape {}",
                    served.name, question.first.begin()->first, to_string(question.first.begin()->second)));
  }
  return verdict;
}

Parts run_joined(Jobs jobs, const Ints& rows) {
  const MemoryBudget unlimited;
  NamedTensors inputs;
  for (const auto& [name, first] : jobs[0]->request.inputs) {
    std::vector<Tensor> pieces;
    for (const Job* job : jobs) pieces.push_back(job->request.inputs.at(name));
    inputs[name] = concat(pieces, 0, unlimited);
  }
  Parts parts(jobs.size());
  for (const auto& [name, joined] : run(jobs, inputs)) {
    // Copies, or one slow client would keep the whole batch in memory.
    for (auto part = parts.begin(); const Tensor& piece : split(joined, 0, rows, unlimited)) {
      (*part++)[name] = piece.clone();
    }
  }
  return parts;
}

// A job gets the same as alone only if both its own run and the joined one equal runs of single rows. A failure may be
// one job's fault, so it is not passed on.
bool answer_together(Jobs jobs) try {
  Ints rows;
  for (const Job* job : jobs) {
    if (!treats_rows_alone(jobs, rows.emplace_back(rows_of(job)))) return false;
  }
  if (!treats_rows_alone(jobs, std::reduce(rows.begin(), rows.end()))) return false;
  Parts parts = run_joined(jobs, rows);
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i]->outcome = std::move(parts[i]);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

std::int64_t batch_rows(const Request& request) {
  if (request.inputs.empty()) return 0;
  const auto rows = [](const auto& input) { return input.second.shape().empty() ? 0 : input.second.shape()[0]; };
  const std::int64_t first = rows(*request.inputs.begin());
  if (first == 0 || std::ranges::any_of(request.inputs, [&](const auto& input) { return rows(input) != first; })) {
    return 0;
  }
  return request.model->batchability.find(question_of(request, first)).value_or(true) ? first : 0;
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
  if (jobs.size() > 1 && answer_together(jobs)) return true;
  run_apart(jobs);
  return false;
}

}  // namespace flatrun::server
