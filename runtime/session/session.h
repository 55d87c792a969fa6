#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flatrun/session.h"
#include "kernels/journal.h"
#include "runtime/session/call.h"
#include "runtime/session/initial_state.h"
#include "runtime/session/placement.h"

namespace flatrun::runtime {

// Carries state from one run to the next. flatrun::Session describes the calls. One that throws changes no state.
class Session {
 public:
  Session(const BoundGraph& graph, const Backend& backend, RouteFinder find_route, const SessionOptions& options);

  void run(Executor& executor, const NamedTensors& inputs, NamedTensors& outputs, Positions positions,
           const RunControl& control);

  const StatePairs& pairs() const { return pairs_; }

  Tensor get(const std::string& name) const;
  void set(const std::string& name, const Tensor& value);
  void reset();
  Int length() const;
  void truncate(Int length);
  Session copy() const { return {*this, CopyTag()}; }

 private:
  // What a state has been through since the session began or was reset.
  enum class History : std::uint8_t { kUnset, kSet, kHasGrown };

  struct CopyTag {};

  Session(const Session& other, CopyTag tag);

  const graph::Variable& variable(std::size_t state) const { return graph_.source().variable(pairs_[state].input); }
  std::size_t index_of(const std::string& name) const;

  void attempt(Executor& executor, Call& call, const RunControl& control);
  void start_unset_state(const Call& call);
  void drop_unset_state() noexcept;
  void prepare(Executor& executor, Call& call, const RunControl& control);
  void admit_results(Call& call) const;
  bool is_replaced(const Call& call, std::size_t state) const;
  std::optional<Int> growing_axis_after(std::size_t state, const Shape& next) const;
  void commit(Call& call) noexcept;

  const BoundGraph& graph_;
  const Backend& backend_;
  RouteFinder find_route_;
  StatePairs pairs_;
  Int max_length_;
  bool keep_output_tensors_;

  // By state.
  std::vector<StateTensor> values_;
  std::vector<History> histories_;
  std::vector<std::optional<InitialType>> initial_types_;  // as last inferred

  std::unique_ptr<Call> call_;
  Placement placement_;
  kernels::Journal journal_;
};

}  // namespace flatrun::runtime
