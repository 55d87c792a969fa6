#include "ops/onnx/call.h"

#include <algorithm>

namespace flatrun::ops::onnx {
namespace {

template <class T>
constexpr std::string_view kKindName = "tensor";
template <>
constexpr std::string_view kKindName<Int> = "integer";
template <>
constexpr std::string_view kKindName<double> = "float";
template <>
constexpr std::string_view kKindName<std::string> = "string";

}  // namespace

const graph::Attribute* Call::attribute(std::string_view name) const {
  return read_.emplace_back(node().attribute(name));
}

template <class T>
T Call::single(std::string_view name, std::vector<T> graph::Attribute::* list, const std::optional<T>& fallback) const {
  const graph::Attribute* found = attribute(name);
  if (found == nullptr && fallback) return *fallback;
  require(found != nullptr, "the attribute '{}' is missing", name);
  require((found->*list).size() == 1, "the attribute '{}' must be one {}", name, kKindName<T>);
  return (found->*list)[0];
}

Int Call::int_attr(std::string_view name, std::optional<Int> fallback) const {
  return single(name, &graph::Attribute::ints, fallback);
}

double Call::float_attr(std::string_view name, std::optional<float> fallback) const {
  return single(name, &graph::Attribute::floats, std::optional<double>(fallback));
}

std::string Call::string_attr(std::string_view name, const std::optional<std::string>& fallback) const {
  return single(name, &graph::Attribute::strings, fallback);
}

Ints Call::ints_attr(std::string_view name, const std::optional<Ints>& fallback) const {
  const graph::Attribute* found = attribute(name);
  if (found == nullptr && fallback) return *fallback;
  require(found != nullptr, "the attribute '{}' is missing", name);
  require(found->floats.empty() && found->strings.empty() && found->tensors.empty(),
          "the attribute '{}' must be a list of integers", name);
  return found->ints;
}

Value Call::tensor_attr(std::string_view name) const {
  const graph::StoredTensor stored = single(name, &graph::Attribute::tensors, {});
  // A node stays where it is for as long as its model lives.
  return program().constant(make_constant(stored, digest_of(reinterpret_cast<std::uintptr_t>(&node()), name)));
}

std::optional<Ints> Call::ints_input_or_attr(std::size_t index, std::string_view name) const {
  if (has_input(index)) return input(index).read_ints();
  if (attribute(name) != nullptr) return ints_attr(name);
  return std::nullopt;
}

void Call::refuse_unread_attributes() const {
  for (const graph::Attribute& given : node().attributes) {
    const bool is_internal = given.name.starts_with("__");  // a tool's own note, which ONNX's checker allows on any op
    require_supported(is_internal || std::ranges::find(read_, &given) != read_.end(),
                      "the attribute '{}' is not supported", given.name);
  }
}

}  // namespace flatrun::ops::onnx
