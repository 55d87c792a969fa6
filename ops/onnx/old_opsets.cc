#include "ops/onnx/old_opsets.h"

#include <algorithm>
#include <array>
#include <initializer_list>

namespace flatrun::ops::onnx {
namespace {

constexpr std::string_view kDefaultDomain = "onnx.";

bool is_one_of(const Call& op, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, std::string_view(op.node().op).substr(kDefaultDomain.size())) > 0;
}

// The axes of the second operand lined up with those of the first from `axis` on, and by default with the last.
Value aligned_operand(const Call& op) {
  const Value a = op.input(0);
  const Value b = op.input(1);
  const Int spare = a.rank() - b.rank();
  const Int axis = op.int_attr("axis", spare);
  if (!op.flag("broadcast") || b.size() == 1) return b;
  require(axis >= 0 && axis <= spare, "cannot broadcast {} to {} from axis {}", b.shape(), a.shape(), axis);
  return reshape(b, join(b.shape(), Shape(spare - axis, 1)));
}

}  // namespace

int oldest_opset(std::string_view op) {
  using Entry = std::pair<std::string_view, int>;
  // These had other inputs, attributes or defaults.
  static constexpr auto kChanged = std::to_array<Entry>({
      {"onnx.Cast", 6},
      {"onnx.Concat", 4},
      {"onnx.GlobalLpPool", 2},
      {"onnx.LpPool", 2},
      {"onnx.Pad", 2},
      {"onnx.Reshape", 5},
      {"onnx.Selu", 6},
      {"onnx.Split", 2},
      {"onnx.Tile", 6},
      {"onnx.Upsample", 7},
  });
  const auto* found = std::ranges::find(kChanged, op, &Entry::first);
  return found == kChanged.end() ? 1 : found->second;
}

void upgrade_old_form(const Call& op, Values& inputs) {
  if (op.opset() >= 7 || !op.node().op.starts_with(kDefaultDomain)) return;
  op.ignore("consumed_inputs");                                             // a hint that an input may be overwritten
  if (is_one_of(op, {"RNN", "GRU", "LSTM"})) op.ignore("output_sequence");  // whether the first output is named
  if (is_one_of(op, {"Gemm"})) op.ignore("broadcast");
  if (is_one_of(op, {"BatchNormalization", "Dropout"})) {
    require_supported(op.flag("is_test"), "training is not supported: before opset 7, is_test must be 1");
  }
  if (is_one_of(op, {"Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Less", "Greater"})) {
    inputs[1] = aligned_operand(op);
  }
  if (is_one_of(op, {"PRelu"}) && op.input(1).rank() == 1 && op.input(0).rank() > 2) {
    inputs[1] = along_axis(op.input(1), 1, op.input(0).rank());  // a slope for each channel
  }
}

}  // namespace flatrun::ops::onnx
