#include "runtime/quantize/samples.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/base/check.h"
#include "graph/base/interruption.h"
#include "graph/declared_shape.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "graph/tensor/split_concat.h"
#include "runtime/schedule/schedule.h"

namespace flatrun::runtime::quantize {
namespace {

using graph::TensorId;
using graph::Variable;

bool contains(std::string_view name, std::string_view word) { return name.find(word) != std::string_view::npos; }

bool axis_is_named(const Variable& input, std::size_t axis, std::string_view word) {
  return axis < input.axis_names.size() && contains(input.axis_names[axis], word);
}

// No format marks a KV cache, but exporters agree on its names.
bool is_cache(const Variable& input) {
  return (contains(input.name, "past") || contains(input.name, "cache")) && input.shape && input.shape->size() > 2 &&
         std::ranges::count(*input.shape, -1) > (input.shape->front() < 0 ? 1 : 0);
}

// The inputs that have no value, and that the graph's outputs depend on.
std::vector<TensorId> required_inputs(const BoundGraph& graph) {
  std::vector<TensorId> leaves = Schedule(graph, {}, graph.source().outputs()).leaves;
  std::erase_if(leaves, [&](TensorId leaf) { return graph.constant(leaf) != nullptr; });
  return leaves;
}

Shape made_up_shape(const Variable& input, Int length) {
  require(input.shape.has_value(), "input '{}' declares no shape", input.name);
  Shape shape = input.shape.value_or(Shape());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) continue;
    shape[axis] = length;
    if (axis_is_named(input, axis, "channel")) shape[axis] = 3;
    if (axis_is_named(input, axis, "batch") || (axis == 0 && !axis_is_named(input, axis, "seq"))) shape[axis] = 1;
  }
  return shape;
}

Tensor checked(const Variable& input, const Tensor& given) {
  const Tensor data = input.dtype && input.dtype != given.dtype() ? convert_faithfully(given, *input.dtype) : given;
  require(data.size() > 0 || is_cache(input), "expected at least one sample, found the shape {}", data.shape());
  if (!is_float(data.dtype())) return data;
  const Tensor floats = data.to(DType::kFloat32);
  const std::span values = floats.values<float>();
  // An additive mask holds negative infinities.
  const auto bad = std::ranges::find_if(values, [](float value) { return !(value < INFINITY); });
  if (bad != values.end()) {
    fail(ErrorKind::kInvalidArgument, "expected finite numbers, found {} at element {}", *bad, bad - values.begin());
  }
  return data;
}

// How an input's data divides into samples.
struct Rows {
  Tensor data;
  Int per_sample = 0;       // 0 if it is one sample as a whole
  bool is_stacked = false;  // axis 0 is not one of the input's
  bool takes_any_count = false;

  Int samples() const { return per_sample == 0 ? 1 : data.shape()[0] / per_sample; }

  Tensor take(Int first, Int count) const {
    if (samples() == 1 && !is_stacked) return data;
    const Tensor rows = view_rows(data, samples() == 1 ? 0 : first * per_sample, count * per_sample);
    return is_stacked ? rows.reshaped({data.shape().begin() + 1, data.shape().end()}) : rows;
  }
};

Rows rows_of(const Variable& input, const Tensor& given) try {
  Rows rows{checked(input, given)};
  const Shape& shape = given.shape();
  if (shape.empty()) {
    graph::require_allowed_shape(input, shape);
    return rows;
  }
  const Shape declared = input.shape.value_or(Shape(shape.size(), -1));
  rows.is_stacked = shape.size() == declared.size() + 1;
  rows.takes_any_count = !rows.is_stacked && !declared.empty() && declared[0] < 0;
  rows.per_sample = rows.is_stacked || rows.takes_any_count || declared.empty() ? 1 : declared[0];
  // A sequence that has time before the batch cannot be cut.
  if (rows.takes_any_count && axis_is_named(input, 1, "batch")) rows.per_sample = 0;
  const bool divides = rows.per_sample == 0 || (shape[0] > 0 && shape[0] % rows.per_sample == 0);
  require(divides && (!input.shape_is_binding || graph::is_declared_shape(input, rows.take(0, 1).shape())),
          "expected samples of the shape {} (-1 is any size) along axis 0, found {}", declared, shape);
  return rows;
} catch (...) {
  rethrow_in(text("input '{}'", input.name));
}

// Short rows, such as those of a table, go through the model many at a time.
Int samples_per_run(const std::map<std::string, Rows>& inputs) {
  constexpr Int kShortRow = 1024;
  constexpr Int kBatch = 64;
  const auto is_table = [](const auto& entry) {
    const Tensor& data = entry.second.data;
    return entry.second.takes_any_count && entry.second.samples() > 1 && is_float(data.dtype()) &&
           std::cmp_less_equal(data.size(), kShortRow * data.shape()[0]);
  };
  return std::ranges::all_of(inputs, is_table) ? kBatch : 1;
}

void add_samples(const graph::Graph& graph, const std::vector<TensorId>& required, const NamedTensors& data,
                 Samples& samples) {
  require(!data.empty(), "it has no tensors");
  std::map<std::string, Rows> inputs;
  std::string counted;  // an input with several samples
  Int total = 1;
  for (const auto& [name, tensor] : data) {
    const Int count = (inputs[name] = rows_of(graph.variable(graph.id_of(name)), tensor)).samples();
    if (count == 1) continue;
    require(total == 1 || count == total, "'{}' has {} samples, and '{}' has {}", counted, total, name, count);
    counted = name;
    total = count;
  }
  for (const TensorId id : required) {
    const Variable& input = graph.variable(id);
    require(data.contains(input.name) || is_cache(input), "input '{}' is missing", input.name);
  }
  const Int step = data.size() >= required.size() ? samples_per_run(inputs) : 1;
  for (Int first = 0; first < total; first += step) {
    check_interruption();
    NamedTensors& sample = samples.emplace_back();
    for (const auto& [name, rows] : inputs) sample[name] = rows.take(first, std::min(step, total - first));
  }
}

}  // namespace

Samples split_calibration(const BoundGraph& graph, const std::vector<NamedTensors>& calibration) try {
  const std::vector<TensorId> required = required_inputs(graph);
  Samples samples;
  for (const NamedTensors& data : calibration) add_samples(graph.source(), required, data, samples);
  return samples;
} catch (...) {
  rethrow_in("the calibration data");
}

NamedTensors made_up_sample(const BoundGraph& graph, Int length, const std::map<TensorId, Int>& table_rows,
                            unsigned seed) {
  std::mt19937 random(seed);
  // The standard's distributions differ between libraries, and the same model should give the same file.
  const auto uniform = [&] { return std::ldexp(static_cast<double>(random()), -32); };
  NamedTensors sample;
  for (const TensorId id : required_inputs(graph)) {
    const Variable& input = graph.source().variable(id);
    if (is_cache(input)) continue;
    const DType dtype = input.dtype.value_or(DType::kFloat32);
    Tensor values(dtype == DType::kString ? dtype : DType::kFloat64, made_up_shape(input, length));
    const auto table = table_rows.find(id);
    const auto draw = [&] {
      // Vocabularies list their common tokens first.
      if (table != table_rows.end()) return std::floor(std::pow(uniform(), 4) * static_cast<double>(table->second));
      // 1 suits a mask, a length and a factor.
      return is_float(dtype) && values.size() > 1 ? uniform() - 0.5 : 1.0;
    };
    if (dtype != DType::kString) std::ranges::generate(values.values<double>(), draw);
    sample[input.name] = values.to(dtype);
  }
  return sample;
}

Samples empty_caches(const BoundGraph& graph) {
  const std::vector<TensorId> required = required_inputs(graph);
  Samples choices;
  for (const Int head_size : {64, 128, 96, 80, 256, 32, 48, 16, 8}) {
    NamedTensors& caches = choices.emplace_back();
    bool is_guessed = false;
    for (const TensorId id : required) {
      const Variable& input = graph.source().variable(id);
      if (!is_cache(input)) continue;
      Shape shape = made_up_shape(input, 0);
      if (shape.back() == 0 && std::ranges::count(shape, 0) > 1) {
        shape.back() = head_size;
        is_guessed = true;
      }
      caches[input.name] = Tensor(input.dtype.value_or(DType::kFloat32), shape);
    }
    if (!is_guessed) break;
  }
  return choices;
}

}  // namespace flatrun::runtime::quantize
