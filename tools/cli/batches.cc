#include "tools/cli/batches.h"

#include <cmath>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/split_concat.h"
#include "tools/cli/comparison.h"
#include "tools/cli/declared_tensors.h"
#include "tools/cli/progress.h"

namespace flatrun::cli {
namespace {

NamedTensors inputs_with_rows(const NamedTensors& inputs, const Declarations& declared) {
  NamedTensors split;
  for (const auto& [name, tensor] : inputs) {
    const Shape shape = declared.of(name).shape.value_or(Shape());
    if (tensor.shape().empty() || (!shape.empty() && shape[0] == tensor.shape()[0])) continue;
    if (!split.empty()) {
      const auto& [first_name, first] = *split.begin();
      require(first.shape()[0] == tensor.shape()[0], "cannot run in batches: '{}' has {} rows, and '{}' has {}",
              first_name, first.shape()[0], name, tensor.shape()[0]);
    }
    split.emplace(name, tensor);
  }
  return split;
}

void store_rows(const std::string& name, const Tensor& part, Int begin, Int count, Int total, NamedTensors& results) {
  require(!part.shape().empty() && part.shape()[0] == count,
          "cannot run in batches: the output '{}' is {} for {} rows; choose others with --output", name, part.type(),
          count);
  if (begin == 0) results[name] = Tensor(part.dtype(), join({total}, {part.shape().begin() + 1, part.shape().end()}));
  try {
    write_rows(part, results[name], begin);
  } catch (...) {
    rethrow_in(text("cannot join the batches of the output '{}'", name));
  }
}

// Wide enough for the rounding of half precision and of dynamic quantisation, which no one means by mixing.
Tolerance tolerance_for(const Tensor& result) {
  constexpr double kShareOfLargest = 0.01;
  const Tensor wide = is_float(result.dtype()) ? result.to(DType::kFloat64) : Tensor(DType::kFloat64, {0});
  double largest = 0;
  for (const double value : wide.values<double>())
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  return {.relative = 0, .absolute = kShareOfLargest * largest};
}

class Batches {
 public:
  Batches(const Run& run, const NamedTensors& inputs, const Model& model)
      : run_(run), batch_(inputs), split_(inputs_with_rows(inputs, {model.inputs(), model.constants()})) {}

  Int total() const { return split_.empty() ? 0 : split_.begin()->second.shape()[0]; }
  const NamedTensors& results() const { return results_; }

  void compute(Int begin, Int count) try {
    for (const auto& [name, part] : run_(rows(begin, count))) store_rows(name, part, begin, count, total(), results_);
  } catch (...) {
    rethrow_in(text("rows {} to {}", begin, begin + count - 1));
  }

  bool are_proven_alone(const Model& model, const std::vector<std::string>& outputs, Int count) try {
    std::map<std::string, Shape> shapes;
    for (const auto& [name, tensor] : rows(0, count)) shapes[name] = tensor.shape();
    return split_.size() == batch_.size() && model.treats_rows_alone(shapes, outputs);
  } catch (const Error&) {
    return false;
  }

  // Runs rows that two batches have computed, as one.
  void require_same_together(Int begin, Int count) {
    NamedTensors together;
    try {
      together = run_(rows(begin, count));
    } catch (const Error&) {
      return;  // a model that takes one row at a time has none to mix
    }
    for (const auto& [name, found] : together) {
      const Tensor apart = view_rows(results_.at(name), begin, count);
      const Comparison comparison = compare(found, apart, tolerance_for(apart));
      require(comparison.matches,
              "cannot run in batches: the output '{}' changes when rows {} to {} are run together ({}); leave out "
              "--batch-size, or accept that with --allow-mixed-rows",
              name, begin, begin + count - 1, comparison.detail);
    }
  }

 private:
  const NamedTensors& rows(Int begin, Int count) {
    for (const auto& [name, whole] : split_) batch_[name] = view_rows(whole, begin, count);
    return batch_;
  }

  const Run& run_;
  NamedTensors batch_;
  NamedTensors split_;
  NamedTensors results_;
};

}  // namespace

NamedTensors run_in_batches(const Run& run, const NamedTensors& inputs, const Model& model,
                            const std::vector<std::string>& outputs, const Batching& batching) {
  Batches batches(run, inputs, model);
  const Int total = batches.total();
  if (total <= batching.size) return run(inputs);
  const Int trial_size = std::max<Int>(batching.size, 2);
  const bool needs_trial = !batching.may_mix_rows && !batches.are_proven_alone(model, outputs, trial_size);
  ProgressBar progress(total);
  for (Int begin = 0; begin < total; begin += batching.size) {
    const Int end = std::min(begin + batching.size, total);
    batches.compute(begin, end - begin);
    if (needs_trial && (begin == batching.size || end == total)) {
      batches.require_same_together(std::min(begin - trial_size / 2, end - trial_size), trial_size);
    }
    progress.show(end);
  }
  return batches.results();
}

}  // namespace flatrun::cli
