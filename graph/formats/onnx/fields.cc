#include "graph/formats/onnx/fields.h"

#include <algorithm>
#include <limits>

#include "graph/base/check.h"
#include "graph/formats/onnx/codes.h"
#include "graph/formats/onnx/protobuf.h"

namespace flatrun::graph {
namespace {

void read_type(const flatrun_onnx_TensorType* tensor, Declaration& declared) try {
  Variable& variable = declared.variable;
  if (const int code = flatrun_onnx_TensorType_element_type(tensor); code != 0) {
    declared.narrow_type = find_narrow_type(code);
    variable.dtype = declared.narrow_type != nullptr ? declared.narrow_type->held_in : dtype_from_onnx(code);
  }
  if (const flatrun_onnx_Shape* shape = flatrun_onnx_TensorType_shape(tensor)) {
    variable.shape.emplace();
    for (const flatrun_onnx_Axis* axis : repeated(flatrun_onnx_Shape_axes, shape)) {
      const Int extent = flatrun_onnx_Axis_has_extent(axis) ? flatrun_onnx_Axis_extent(axis) : -1;
      variable.shape->push_back(std::max<Int>(extent, -1));
      variable.axis_names.push_back(to_text(flatrun_onnx_Axis_name(axis)));
    }
  }
} catch (...) {
  rethrow_in(text("tensor '{}'", declared.variable.name));
}

}  // namespace

std::string domain_name(upb_StringView domain) {
  const std::string name = to_text(domain);
  return name.empty() || name == "ai.onnx" ? "onnx" : name;
}

Opsets read_opsets(std::span<const flatrun_onnx_OperatorSet* const> sets) {
  Opsets opsets;
  for (const flatrun_onnx_OperatorSet* set : sets) {
    const Int version = std::clamp<Int>(flatrun_onnx_OperatorSet_version(set), 1, std::numeric_limits<int>::max());
    opsets[domain_name(flatrun_onnx_OperatorSet_domain(set))] = static_cast<int>(version);
  }
  return opsets;
}

Declaration read_declaration(const flatrun_onnx_Value* value) {
  Declaration declared{{.name = to_text(flatrun_onnx_Value_name(value))}};
  const flatrun_onnx_Type* type = flatrun_onnx_Value_type(value);
  declared.is_optional = type != nullptr && flatrun_onnx_Type_has_maybe(type);
  if (declared.is_optional) type = flatrun_onnx_OptionalType_element(flatrun_onnx_Type_maybe(type));
  if (type == nullptr) return declared;
  declared.is_tensor = flatrun_onnx_Type_has_tensor(type);
  if (declared.is_tensor) read_type(flatrun_onnx_Type_tensor(type), declared);
  return declared;
}

std::vector<Initializer> read_initializers(const flatrun_onnx_Graph* graph, OnnxTensorReader& tensors) {
  std::vector<Initializer> initializers;
  const auto add = [&](const StoredTensor& value, const flatrun_onnx_Tensor* named) {
    const std::string name = to_text(flatrun_onnx_Tensor_name(named));
    initializers.push_back({{.name = name, .role = Role::kConstant, .dtype = value.type.dtype, .value = value}});
  };
  for (const flatrun_onnx_Tensor* dense : repeated(flatrun_onnx_Graph_initializers, graph)) {
    if (const std::optional<PackedTensor> packed = tensors.read_packed(dense)) {
      const std::string name = to_text(flatrun_onnx_Tensor_name(dense));
      initializers.push_back({{.name = name, .dtype = packed->type->held_in, .shape = packed->shape}, packed});
    } else {
      add(tensors.read(dense), dense);
    }
  }
  for (const flatrun_onnx_SparseTensor* sparse : repeated(flatrun_onnx_Graph_sparse_initializers, graph)) {
    add(tensors.read(sparse), flatrun_onnx_SparseTensor_values(sparse));
  }
  return initializers;
}

Attribute read_attribute(const std::string& name, const flatrun_onnx_Attribute* source, OnnxTensorReader& tensors) {
  enum Kind : std::uint8_t { kFloat = 1, kInt = 2, kString = 3 };
  const int kind = flatrun_onnx_Attribute_kind(source);
  const auto ints = repeated(flatrun_onnx_Attribute_ints, source);
  const auto floats = repeated(flatrun_onnx_Attribute_floats, source);
  Attribute attribute{.name = name, .ints = {ints.begin(), ints.end()}, .floats = {floats.begin(), floats.end()}};
  // Writers may leave out a value that is 0 or "", and IR version 1 has no kind.
  if (kind == kFloat || (kind == 0 && flatrun_onnx_Attribute_has_one_float(source))) {
    attribute.floats = {flatrun_onnx_Attribute_one_float(source)};
  }
  if (kind == kInt || (kind == 0 && flatrun_onnx_Attribute_has_one_int(source))) {
    attribute.ints = {flatrun_onnx_Attribute_one_int(source)};
  }
  if (kind == kString || (kind == 0 && flatrun_onnx_Attribute_has_one_string(source))) {
    attribute.strings = {to_text(flatrun_onnx_Attribute_one_string(source))};
  }
  for (const upb_StringView string : repeated(flatrun_onnx_Attribute_strings, source)) {
    attribute.strings.push_back(to_text(string));
  }
  const auto add_tensor = [&](const auto* value) {
    if (value != nullptr) attribute.tensors.push_back(tensors.read(value));
  };
  add_tensor(flatrun_onnx_Attribute_one_tensor(source));
  add_tensor(flatrun_onnx_Attribute_one_sparse_tensor(source));
  std::ranges::for_each(repeated(flatrun_onnx_Attribute_tensors, source), add_tensor);
  std::ranges::for_each(repeated(flatrun_onnx_Attribute_sparse_tensors, source), add_tensor);
  return attribute;
}

}  // namespace flatrun::graph
