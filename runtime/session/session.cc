#include "runtime/session/session.h"

#include <algorithm>

#include "graph/base/check.h"
#include "runtime/session/context_limit.h"

namespace flatrun::runtime {

Session::Session(const BoundGraph& graph, const Backend& backend, RouteFinder find_route, const SessionOptions& options)
    : graph_(graph),
      backend_(backend),
      find_route_(std::move(find_route)),
      pairs_(find_state_pairs(graph.source(), options.state)),
      max_length_(options.max_length),
      keep_output_tensors_(options.keep_output_tensors),
      values_(pairs_.size()),
      histories_(pairs_.size(), History::kUnset),
      initial_types_(pairs_.size()) {
  require(max_length_ >= 0, "max_length must not be negative, found {}", max_length_);
}

Session::Session(const Session& other, CopyTag /*tag*/)
    : graph_(other.graph_),
      backend_(other.backend_),
      find_route_(other.find_route_),
      pairs_(other.pairs_),
      max_length_(other.max_length_),
      keep_output_tensors_(other.keep_output_tensors_),
      histories_(other.histories_),
      initial_types_(other.initial_types_) {
  for (const StateTensor& value : other.values_) {
    values_.emplace_back(value.dense_copy(backend_.memory), value.growing_axis());
  }
}

void Session::run(Executor& executor, const NamedTensors& inputs, NamedTensors& outputs, Positions positions,
                  const RunControl& control) {
  if (!call_ || !call_->has_names_of(inputs, outputs, positions)) {
    call_ = std::make_unique<Call>(graph_.source(), find_route_, pairs_, inputs, outputs, positions);
  }
  try {
    call_->take(inputs, outputs);
    start_unset_state(*call_);
    attempt(executor, *call_, control);
    if (keep_output_tensors_) call_->fill_given(outputs);
  } catch (...) {
    journal_.undo();
    drop_unset_state();
    call_ = nullptr;
    throw;
  }
  commit(*call_);
  call_->give(outputs);
}

void Session::attempt(Executor& executor, Call& call, const RunControl& control) try {
  prepare(executor, call, control);
  executor.run(*call.route, call.inputs, call.outputs, control, call.guidance);
  admit_results(call);
} catch (...) {
  rethrow_with_context(graph_, backend_, call, length());
}

void Session::start_unset_state(const Call& call) {
  if (std::ranges::count(histories_, History::kUnset) == 0) return;
  std::vector<std::optional<Slot>> given(call.inputs.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (i >= pairs_.size()) {
      given[i] = {call.inputs[i], call.guidance.constants[i]};
    } else if (histories_[i] != History::kUnset) {
      given[i] = {values_[i].tensor()};
    }
  }
  const auto types = infer_initial_types(graph_, backend_, pairs_, call.schedule().fed, given);
  for (std::size_t state = 0; state < pairs_.size(); ++state) {
    if (const std::optional<InitialType>& type = types[state]) {
      values_[state] = initial_value(graph_, pairs_[state], *type, backend_.memory);
      initial_types_[state] = type;
    }
  }
}

// A first run that fails does not decide the batch size.
void Session::drop_unset_state() noexcept {
  for (std::size_t state = 0; state < pairs_.size(); ++state) {
    if (histories_[state] != History::kUnset) continue;
    values_[state] = {};
    initial_types_[state].reset();
  }
}

void Session::prepare(Executor& executor, Call& call, const RunControl& control) {
  Guidance& guidance = call.guidance;
  guidance.growing.clear();
  for (std::size_t state = 0; state < pairs_.size(); ++state) {
    call.inputs[state] = values_[state].tensor();
    if (const auto axis = values_[state].growing_axis()) guidance.growing.push_back({pairs_[state].input, *axis});
  }
  if (!guidance.growing.empty()) call.guess_growing_axes(length());
  guidance.growth = {.journal = &journal_};
  if (!control.options().observe) executor.plan_first_stage(*call.route, call.inputs, guidance);

  placement_.decide(call, values_);
  for (std::size_t state = 0; state < pairs_.size(); ++state) {
    require_within_max_length(placement_.grown_length(state).value_or(0), max_length_);
  }
  std::fill_n(call.inputs.begin(), pairs_.size(), Tensor());  // so that a state that moves is freed at once
  placement_.arrange(call, values_, max_length_, backend_.memory);
  for (std::size_t state = 0; state < pairs_.size(); ++state) call.inputs[state] = values_[state].tensor();
}

bool Session::is_replaced(const Call& call, std::size_t state) const {
  return pairs_[state].output != graph::kNone && !call.guidance.in_place[state] &&
         (call.outputs[state].size() > 0 || !pairs_[state].is_encoder_cache);
}

void Session::admit_results(Call& call) const {
  for (std::size_t state = 0; state < pairs_.size(); ++state) {
    if (!is_replaced(call, state)) {
      const bool was_needed = pairs_[state].is_encoder_cache && histories_[state] == History::kUnset;
      require(!was_needed || values_[state].tensor().size() > 0,
              "the run only reads the state '{}', so it must be set first", variable(state).name);
      continue;
    }
    Tensor& next = call.outputs[state];
    try {
      next = admit(variable(state), next);
    } catch (...) {
      rethrow_in(text("'{}' cannot replace its state", graph_.source().variable(pairs_[state].output).name));
    }
    if (const auto axis = growing_axis_after(state, next.shape())) {
      require_within_max_length(next.shape()[*axis], max_length_);
    }
  }
}

// What a run shows counts for more than what names suggest. A cache that has filled its window keeps its axis.
std::optional<Int> Session::growing_axis_after(std::size_t state, const Shape& next) const {
  const Shape& shape = values_[state].tensor().shape();
  if (pairs_[state].is_encoder_cache || shape.size() != next.size()) return std::nullopt;
  if (histories_[state] == History::kHasGrown) return values_[state].growing_axis();
  const auto [before, after] = std::ranges::mismatch(shape, next);
  const bool has_grown = before != shape.end() && *after > *before && std::equal(before + 1, shape.end(), after + 1);
  return has_grown ? std::optional<Int>(before - shape.begin()) : std::nullopt;
}

void Session::commit(Call& call) noexcept {
  journal_.clear();
  for (std::size_t state = 0; state < pairs_.size(); ++state) {
    StateTensor& value = values_[state];
    if (const std::optional<Int> length = placement_.grown_length(state)) {
      value.set_length(*length);
    } else if (is_replaced(call, state)) {
      Tensor& next = call.outputs[state];
      const Tensor spare = value.tensor().type() == next.type() ? value.tensor() : Tensor();
      value = StateTensor(next, growing_axis_after(state, next.shape()));
      next = spare;
    } else if (histories_[state] != History::kHasGrown) {
      value = StateTensor(value.tensor(), std::nullopt);
    }
    histories_[state] = value.growing_axis() ? History::kHasGrown : History::kSet;
  }
}

std::size_t Session::index_of(const std::string& name) const {
  const auto found = std::ranges::find(pairs_, graph_.source().find(name), &StatePair::input);
  if (found != pairs_.end()) return found - pairs_.begin();
  TensorIds inputs;
  for (const StatePair& pair : pairs_) inputs.push_back(pair.input);
  fail(ErrorKind::kInvalidArgument, "no state is named '{}'; the session has {}", name,
       inputs.empty() ? "none" : graph_.source().list_names(inputs));
}

Tensor Session::get(const std::string& name) const {
  const std::size_t state = index_of(name);
  if (histories_[state] != History::kUnset) return values_[state].dense_copy(backend_.memory);
  const std::optional<InitialType>& known = initial_types_[state];
  const InitialType type = known ? *known : declared_initial_type(graph_.source(), pairs_[state]);
  return initial_value(graph_, pairs_[state], type, backend_.memory).tensor();
}

void Session::set(const std::string& name, const Tensor& value) {
  const std::size_t state = index_of(name);
  const bool has_run = histories_[state] == History::kHasGrown;
  const std::optional<Int> axis = has_run ? values_[state].growing_axis() : pairs_[state].growing_axis;
  const StateTensor given(admit(variable(state), value), axis);
  require_within_max_length(given.length(), max_length_);
  values_[state] = StateTensor(given.dense_copy(backend_.memory), axis);
  if (!has_run) histories_[state] = History::kSet;
}

void Session::reset() {
  for (StateTensor& value : values_) value = {};
  std::ranges::fill(histories_, History::kUnset);
  call_ = nullptr;
}

Int Session::length() const {
  Int longest = 0;
  for (const StateTensor& value : values_) longest = std::max(longest, value.length());
  return longest;
}

void Session::truncate(Int length) {
  const Int held = this->length();
  for (std::size_t state = 0; state < pairs_.size(); ++state) {
    const StatePair& pair = pairs_[state];
    if (pair.output == graph::kNone || pair.is_encoder_cache) continue;
    const bool is_unset = histories_[state] == History::kUnset;
    require((is_unset ? pair.growing_axis : values_[state].growing_axis()).has_value(),
            "the state '{}' does not grow, so it cannot be truncated", variable(state).name);
    require(values_[state].length() == held,
            "the state '{}' has {} positions and another has {}, so they cannot be truncated", variable(state).name,
            values_[state].length(), held);
  }
  require(length >= 0 && length <= held, "the length must be from 0 to the {} that the cache has, found {}", held,
          length);
  for (StateTensor& value : values_) value.set_length(length);
}

}  // namespace flatrun::runtime
