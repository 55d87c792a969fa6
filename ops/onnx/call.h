#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/dialect/call.h"
#include "ops/dialect/op_table.h"
#include "ops/expr/expr.h"

namespace flatrun::ops::onnx {

// An ONNX node. An attribute that its op never reads is refused, so that nothing is ignored silently.
// Getters without a fallback throw if the attribute is missing.
class Call : public ops::Call {
 public:
  using ops::Call::Call;

  int opset() const { return node().opset; }
  std::size_t output_count() const { return node().outputs.size(); }
  bool has_output(std::size_t index) const { return index < output_count() && node().outputs[index] != graph::kNone; }

  // Null if the node has no such attribute.
  const graph::Attribute* attribute(std::string_view name) const;

  Int int_attr(std::string_view name, std::optional<Int> fallback = std::nullopt) const;
  bool flag(std::string_view name, bool fallback = false) const { return int_attr(name, fallback) != 0; }
  // ONNX's floats are float32, so the fallback is too.
  double float_attr(std::string_view name, std::optional<float> fallback = std::nullopt) const;
  std::string string_attr(std::string_view name, const std::optional<std::string>& fallback = std::nullopt) const;
  Ints ints_attr(std::string_view name, const std::optional<Ints>& fallback = std::nullopt) const;
  Value tensor_attr(std::string_view name) const;

  // For the lists that moved from an attribute to an input in some opset. Empty if neither is there.
  std::optional<Ints> ints_input_or_attr(std::size_t index, std::string_view name) const;

  // For attributes that cannot affect the result.
  void ignore(std::string_view name) const { attribute(name); }

  void refuse_unread_attributes() const;

 private:
  template <class T>
  T single(std::string_view name, std::vector<T> graph::Attribute::* list, const std::optional<T>& fallback) const;

  mutable std::vector<const graph::Attribute*> read_;
};

using Ops = OpTable<Call>;

}  // namespace flatrun::ops::onnx
