#include "graph/formats/onnx/scales.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <set>

#include "graph/base/check.h"
#include "graph/tensor/dtype.h"

namespace flatrun::graph {
namespace {

// The positions of an op's scales among its inputs.
struct ScaleInputs {
  std::string_view op;
  std::initializer_list<std::size_t> factors;
  std::initializer_list<std::size_t> divisors;
};

constexpr std::initializer_list<ScaleInputs> kScaleInputs{
    {"onnx.QuantizeLinear", {}, {1}},
    {"onnx.DequantizeLinear", {1}, {}},
    {"onnx.QLinearConv", {1, 4}, {6}},
    {"onnx.QLinearMatMul", {1, 4}, {6}},
    {"com.microsoft.QuantizeLinear", {}, {1}},
    {"com.microsoft.DequantizeLinear", {1}, {}},
    {"com.microsoft.QGemm", {1, 4}, {7}},
    {"com.microsoft.QLinearAdd", {1, 4}, {6}},
    {"com.microsoft.QLinearMul", {1, 4}, {6}},
    {"com.microsoft.MatMulIntegerToFloat", {2, 3}, {}},
    {"com.microsoft.DynamicQuantizeMatMul", {2}, {}},
    {"com.microsoft.MatMulNBits", {2}, {}},
    {"com.microsoft.MatMulBnb4", {2}, {}},
    {"com.microsoft.GatherBlockQuantized", {2}, {}},
};

// Of an initializer or a Constant node, and else null.
const StoredTensor* stored_value(const Graph& graph, const Variable& variable) {
  if (variable.role == Role::kConstant) return variable.value ? &*variable.value : nullptr;
  if (variable.producer == kNone || graph.node(variable.producer).op != "onnx.Constant") return nullptr;
  const Attribute* value = graph.node(variable.producer).attribute("value");
  return value != nullptr && value->tensors.size() == 1 ? value->tensors.data() : nullptr;
}

// In a form that is vectorised, since scales can be a fifth of a model.
bool are_finite(std::span<const float> values) {
  constexpr std::size_t kLanes = 8;
  std::array<float, kLanes> zeros{};  // or NaN
  for (; values.size() >= kLanes; values = values.subspan(kLanes)) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kLanes; ++i) zeros[i] += values[i] * 0;
  }
  const auto is_finite = [](float x) { return std::isfinite(x); };
  return std::ranges::all_of(zeros, is_finite) && std::ranges::all_of(values, is_finite);
}

void check_scale(const Graph& graph, const Node& node, const Variable& scale, bool divides) {
  const StoredTensor* stored = stored_value(graph, scale);
  if (stored == nullptr || !is_float(stored->type.dtype) || stored->type.dtype == DType::kFloat64) return;
  const Tensor floats = stored->load().to(DType::kFloat32);
  const auto values = floats.values<float>();
  if (!divides && are_finite(values)) return;
  const auto bad = std::ranges::find_if(values, [=](float x) { return !std::isfinite(x) || (divides && x == 0); });
  if (bad == values.end()) return;
  fail(ErrorKind::kInvalidFile, "{}: the scale '{}' must be finite{}, found {} at element {}", node.label(), scale.name,
       divides ? " and not 0" : "", *bad, bad - values.begin());
}

}  // namespace

void check_scales(const Graph& graph) {
  std::set<std::pair<TensorId, bool>> checked;
  for (const Node& node : graph.nodes()) {
    const auto* inputs = std::ranges::find(kScaleInputs, node.op, &ScaleInputs::op);
    if (inputs == kScaleInputs.end()) continue;
    for (const bool divides : {false, true}) {
      for (const std::size_t index : divides ? inputs->divisors : inputs->factors) {
        const TensorId scale = index < node.inputs.size() ? node.inputs[index] : kNone;
        if (scale != kNone && checked.emplace(scale, divides).second) {
          check_scale(graph, node, graph.variable(scale), divides);
        }
      }
    }
  }
}

}  // namespace flatrun::graph
