#include "graph/json/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <utility>

#include "graph/cast.h"
#include "graph/check.h"
#include "graph/dtype.h"

namespace flatrun::graph {
namespace {

using Elements = std::vector<const Json*>;

void gather_nested(const Json& data, const Shape& shape, std::size_t axis, Elements& elements) {
  if (axis == shape.size()) return elements.push_back(&data);
  if (!data.is_array() || std::cmp_not_equal(data.size(), shape[axis])) {
    fail(ErrorKind::kInvalidArgument, "the nested data does not have the shape {} on axis {}", shape, axis);
  }
  for (const Json& part : data) gather_nested(part, shape, axis + 1, elements);
}

Elements gather(const Json& data, const Shape& shape) {
  Elements elements;
  if (data.is_array() && (data.empty() || !data.front().is_array())) {
    for (const Json& element : data) elements.push_back(&element);
  } else {
    gather_nested(data, shape, 0, elements);
  }
  const Int count = element_count(shape);
  require(std::ssize(elements) == count, "the shape {} needs {} elements, found {}", shape, count, elements.size());
  return elements;
}

template <class T>
std::optional<T> read_element(const Json& json) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (json.is_string()) return json.get<std::string>();
  } else if constexpr (std::is_same_v<T, double>) {
    if (json.is_number()) return json.get<double>();
    if (json == "NaN") return std::numeric_limits<double>::quiet_NaN();
    if (json == "Infinity") return std::numeric_limits<double>::infinity();
    if (json == "-Infinity") return -std::numeric_limits<double>::infinity();
  } else {
    const auto if_fits = [](auto value) { return std::in_range<T>(value) ? std::optional<T>(value) : std::nullopt; };
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number_unsigned()) return if_fits(json.get<std::uint64_t>());
    if (json.is_number_integer()) return if_fits(json.get<std::int64_t>());
    // From 2^53 on, the parser may have rounded a number such as 3.0.
    const double value = json.is_number_float() ? json.get<double>() : NAN;
    if (value == std::trunc(value) && std::abs(value) < 0x1p53) return if_fits(static_cast<std::int64_t>(value));
  }
  return std::nullopt;
}

// `Carrier` holds every value of the dtype.
template <class Carrier>
Tensor read_elements(const Elements& elements, const TensorType& type, std::string_view dtype_name) {
  const auto refuse = [&](std::size_t index) {
    return Error(ErrorKind::kInvalidArgument, text("element {} is {:.80}, which is not of datatype {}", index,
                                                   to_text(*elements[index]), dtype_name));
  };
  Tensor carried(dtype_of<Carrier>(), type.shape);
  for (std::size_t i = 0; Carrier& value : carried.values<Carrier>()) {
    std::optional<Carrier> element = read_element<Carrier>(*elements[i]);
    if (!element) throw refuse(i);
    value = std::move(*element);
    ++i;
  }
  Tensor tensor = carried.to(type.dtype);
  if (const std::optional<std::size_t> changed = first_changed(carried, tensor)) throw refuse(*changed);
  return tensor;
}

// That of the first elements.
Shape nested_shape(const Json& data) {
  Shape shape;
  for (const Json* part = &data; part != nullptr && part->is_array(); part = part->empty() ? nullptr : &part->front()) {
    shape.push_back(std::ssize(*part));
  }
  return shape;
}

DType needed_dtype(const Elements& elements) {
  const auto all = [&](auto is) { return std::ranges::all_of(elements, [&](const Json* json) { return is(*json); }); };
  if (elements.empty()) return DType::kFloat64;
  if (all([](const Json& json) { return json.is_boolean(); })) return DType::kBool;
  if (all([](const Json& json) { return json.is_number_integer() && read_element<Int>(json); })) return DType::kInt64;
  return elements[0]->is_string() && !read_element<double>(*elements[0]) ? DType::kString : DType::kFloat64;
}

template <class T>
void append_element(const T& value, std::string& json) {
  if constexpr (std::is_same_v<T, std::string>) {
    require(as_utf8(value) == value, "a string is not UTF-8, so JSON cannot hold it");
    json += to_text(value);
  } else if (std::isfinite(value)) {
    fmt::format_to(std::back_inserter(json), "{}", value);
  } else {
    json += std::isnan(value) ? R"("NaN")" : std::signbit(value) ? R"("-Infinity")" : R"("Infinity")";
  }
}

template <class T>
void append_block(const T*& next, std::span<const Int> shape, std::string& json) {
  if (shape.empty()) return append_element(*next++, json);
  json += '[';
  for (Int i = 0; i < shape[0]; ++i) {
    if (i > 0) json += ',';
    append_block(next, shape.subspan(1), json);
  }
  json += ']';
}

template <class Carrier>
void append_as(const Tensor& tensor, const Shape& shape, std::string& json) {
  const Tensor carried = tensor.to(dtype_of<Carrier>());
  const Carrier* next = carried.values<Carrier>().data();
  append_block(next, shape, json);
}

}  // namespace

Shape read_json_shape(const Json& extents) {
  require(extents.is_array(), "'shape' must be an array");
  Shape shape;
  for (const Json& json : extents) {
    const Int extent = json.is_number() ? read_element<Int>(json).value_or(-1) : -1;
    if (extent < 0)
      fail(ErrorKind::kInvalidArgument, "'shape' must have integers from 0 up, found {:.80}", to_text(json));
    shape.push_back(extent);
  }
  return shape;
}

Tensor read_json_elements(const Json& data, const TensorType& type, std::string_view dtype_name) {
  const Elements elements = gather(data, type.shape);
  if (type.dtype == DType::kString) return read_elements<std::string>(elements, type, dtype_name);
  if (type.dtype == DType::kUInt64) return read_elements<std::uint64_t>(elements, type, dtype_name);
  return (is_float(type.dtype) ? read_elements<double> : read_elements<Int>)(elements, type, dtype_name);
}

Tensor read_json_tensor(const Json& json, std::optional<DType> dtype) {
  require(!json.is_object() || json.contains("data"), "expected an array or an object with 'data'");
  const Json& data = json.is_object() ? json["data"] : json;
  const Shape shape = json.contains("shape") ? read_json_shape(json["shape"]) : nested_shape(data);
  const DType needed = needed_dtype(gather(data, shape));
  // Integers are read as such, so that a float which cannot hold one is noticed.
  const DType read_as =
      !dtype || (is_float(*dtype) && (needed == DType::kInt64 || needed == DType::kBool)) ? needed : *dtype;
  return convert_faithfully(read_json_elements(data, {read_as, shape}, to_string(read_as)), dtype.value_or(read_as));
}

void append_json_elements(const Tensor& tensor, Nesting nesting, std::string& json) {
  // An array without elements may have any number of empty rows.
  const bool nests = nesting == Nesting::kNested && tensor.size() > 0;
  const Shape shape = nests ? tensor.shape() : Shape{static_cast<Int>(tensor.size())};
  switch (tensor.dtype()) {
    case DType::kString:
      return append_as<std::string>(tensor, shape, json);
    case DType::kBool:
      return append_as<bool>(tensor, shape, json);
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
      return append_as<float>(tensor, shape, json);
    case DType::kFloat64:
      return append_as<double>(tensor, shape, json);
    case DType::kUInt64:
      return append_as<std::uint64_t>(tensor, shape, json);
    default:
      return append_as<Int>(tensor, shape, json);
  }
}

}  // namespace flatrun::graph
