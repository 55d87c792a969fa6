#include "ops/onnx/operands.h"

#include "graph/formats/onnx/codes.h"

namespace flatrun::ops::onnx {
namespace {

template <class T>
std::vector<T> list_of(const Call& op, std::string_view name, std::vector<T> graph::Attribute::* list,
                       std::string_view kind) {
  const graph::Attribute* found = op.attribute(name);
  if (found == nullptr) return {};
  const std::size_t items = found->ints.size() + found->floats.size() + found->strings.size() + found->tensors.size();
  require((found->*list).size() == items, "the attribute '{}' must be a list of {}", name, kind);
  return found->*list;
}

}  // namespace

std::vector<double> floats_attr(const Call& op, std::string_view name) {
  return list_of(op, name, &graph::Attribute::floats, "floats");
}

std::vector<std::string> strings_attr(const Call& op, std::string_view name) {
  return list_of(op, name, &graph::Attribute::strings, "strings");
}

Value float_vector_attr(const Call& op, std::string_view name) {
  const std::vector<double> floats = floats_attr(op, name);
  return op.program().constant(Tensor::of({std::ssize(floats)}, floats).to(DType::kFloat32));
}

DType dtype_attr(const Call& op, std::string_view name, DType fallback) {
  const Int code = op.int_attr(name, 0);
  return code == 0 ? fallback : graph::dtype_from_onnx(code);
}

void refuse_inputs_from(const Call& op, std::size_t first) {
  for (std::size_t index = first; index < op.input_count(); ++index) {
    require_supported(!op.has_input(index), "input {} is not supported", index);
  }
}

Value per_column(const Call& op, std::size_t index, Value x) {
  const Value vector = op.input(index);
  require(vector.rank() > 0 && vector.extent(-1) == x.extent(-1) && vector.size() == x.extent(-1),
          "input {} must have shape [{}], found {}", index, x.extent(-1), vector.shape());
  return cast(flatten(vector), x.dtype());
}

Value plus_optional_bias(const Call& op, std::size_t index, Value x) {
  return op.has_input(index) ? x + per_column(op, index, x) : x;
}

void require_distinct(const Ints& axes, Int rank) {
  require(normalize_axes(axes, rank).size() == axes.size(), "the axes {} must not repeat", axes);
}

}  // namespace flatrun::ops::onnx
