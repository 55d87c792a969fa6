#include "tools/server/tensor_codec.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <iterator>
#include <limits>
#include <utility>

#include "tools/server/failure.h"

namespace flatrun::server {
namespace {

struct Datatype {
  DType dtype;
  std::string_view name;
  std::size_t size;  // of an element in binary
};

constexpr auto kDatatypes = std::to_array<Datatype>({
    {DType::kBool, "BOOL", 1},
    {DType::kInt8, "INT8", 1},
    {DType::kInt16, "INT16", 2},
    {DType::kInt32, "INT32", 4},
    {DType::kInt64, "INT64", 8},
    {DType::kUInt8, "UINT8", 1},
    {DType::kUInt16, "UINT16", 2},
    {DType::kUInt32, "UINT32", 4},
    {DType::kUInt64, "UINT64", 8},
    {DType::kFloat16, "FP16", 2},
    {DType::kBFloat16, "BF16", 2},
    {DType::kFloat32, "FP32", 4},
    {DType::kFloat64, "FP64", 8},
    {DType::kString, "BYTES", 0},
});

const Datatype& datatype_of(DType dtype) { return *std::ranges::find(kDatatypes, dtype, &Datatype::dtype); }

// A double cannot overflow here, and is exact for any count that a request can hold.
double element_count(const Shape& shape) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  double count = 1;
  for (const std::int64_t extent : shape) count *= static_cast<double>(extent);
  return count;
}

using Elements = std::vector<const Json*>;

void gather_nested(const Json& data, const Shape& shape, std::size_t axis, Elements& elements) {
  if (axis == shape.size()) return elements.push_back(&data);
  if (!data.is_array() || std::cmp_not_equal(data.size(), shape[axis])) {
    refuse(Cause::kBadRequest, "the nested data does not have the shape {} on axis {}", to_string(shape), axis);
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
  const double count = element_count(shape);
  expect(static_cast<double>(elements.size()) == count, "the shape {} needs {} elements, found {}", to_string(shape),
         count, elements.size());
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

[[noreturn]] void refuse_element(const Elements& elements, std::size_t index, DType dtype) {
  refuse(Cause::kBadRequest, "element {} is {}, which is not of datatype {}", index, to_text(*elements[index]),
         datatype_name(dtype));
}

// `Carrier` holds every value of the dtype.
template <class Carrier>
Tensor read_elements(const TensorType& type, const Elements& elements) {
  Tensor carried(dtype_of<Carrier>(), type.shape);
  const std::span values = carried.values<Carrier>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::optional<Carrier> value = read_element<Carrier>(*elements[i]);
    if (!value) refuse_element(elements, i, type.dtype);
    values[i] = std::move(*value);
  }
  Tensor tensor = carried.to(type.dtype);
  if constexpr (std::is_integral_v<Carrier>) {
    const Tensor restored = tensor.to(carried.dtype());
    const auto changed = std::ranges::mismatch(values, restored.values<Carrier>()).in1;
    if (changed != values.end()) refuse_element(elements, changed - values.begin(), type.dtype);
  }
  return tensor;
}

Tensor read_binary_strings(const Shape& shape, std::string_view bytes) {
  const auto take = [&](std::size_t size) {
    expect(size <= bytes.size(), "the binary data ends before the strings do");
    return std::exchange(bytes, bytes.substr(size)).substr(0, size);
  };
  std::vector<std::string> strings;
  for (const double count = element_count(shape); static_cast<double>(strings.size()) < count;) {
    std::uint32_t length = 0;
    std::memcpy(&length, take(sizeof length).data(), sizeof length);
    strings.emplace_back(take(length));
  }
  expect(bytes.empty(), "{} bytes follow the last string", bytes.size());
  return Tensor::of(shape, strings);
}

template <class T>
void append_element(const T& value, std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    expect(as_utf8(value) == value, "a string is not UTF-8, so JSON cannot hold it; ask for binary_data");
    text += to_text(value);
  } else if (std::isfinite(value)) {
    fmt::format_to(std::back_inserter(text), "{}", value);
  } else {
    text += std::isnan(value) ? R"("NaN")" : std::signbit(value) ? R"("-Infinity")" : R"("Infinity")";
  }
}

template <class Carrier>
void append_elements(const Tensor& tensor, std::string& text) {
  const Tensor carried = tensor.to(dtype_of<Carrier>());
  text += '[';
  for (std::size_t index = 0; const Carrier& value : carried.values<Carrier>()) {
    if (index++ > 0) text += ',';
    append_element(value, text);
  }
  text += ']';
}

}  // namespace

std::string_view datatype_name(DType dtype) { return datatype_of(dtype).name; }

TensorType read_type(const Json& tensor) {
  const std::string& name = required_string(tensor, "datatype");
  const auto* datatype = std::ranges::find(kDatatypes, name, &Datatype::name);
  expect(datatype != kDatatypes.end(), "unknown datatype '{}'", name);
  expect(find_member(tensor, "shape") != nullptr, "'shape' is missing");
  TensorType type{datatype->dtype};
  for (const Json& json : optional_array(tensor, "shape")) {
    const std::int64_t extent = json.is_number() ? read_element<std::int64_t>(json).value_or(-1) : -1;
    if (extent < 0) refuse(Cause::kBadRequest, "'shape' must have integers from 0 up, found {}", to_text(json));
    type.shape.push_back(extent);
  }
  return type;
}

Tensor read_json_data(const TensorType& type, const Json& data) {
  const Elements elements = gather(data, type.shape);
  switch (type.dtype) {
    case DType::kString:
      return read_elements<std::string>(type, elements);
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
    case DType::kFloat64:
      return read_elements<double>(type, elements);
    case DType::kUInt64:
      return read_elements<std::uint64_t>(type, elements);
    default:
      return read_elements<std::int64_t>(type, elements);
  }
}

Tensor read_binary_data(const TensorType& type, std::string_view bytes) {
  if (type.dtype == DType::kString) return read_binary_strings(type.shape, bytes);
  const double size = element_count(type.shape) * static_cast<double>(datatype_of(type.dtype).size);
  expect(static_cast<double>(bytes.size()) == size, "the shape {} needs {} bytes of {}, found {}",
         to_string(type.shape), size, datatype_name(type.dtype), bytes.size());
  // A byte other than 0 and 1 is not a bool until it is converted.
  Tensor tensor(type.dtype == DType::kBool ? DType::kUInt8 : type.dtype, type.shape);
  bytes.copy(static_cast<char*>(tensor.data()), bytes.size());
  return tensor.to(type.dtype);
}

void append_json_data(const Tensor& tensor, std::string& text) {
  switch (tensor.dtype()) {
    case DType::kString:
      return append_elements<std::string>(tensor, text);
    case DType::kBool:
      return append_elements<bool>(tensor, text);
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kFloat32:
      return append_elements<float>(tensor, text);
    case DType::kFloat64:
      return append_elements<double>(tensor, text);
    case DType::kUInt64:
      return append_elements<std::uint64_t>(tensor, text);
    default:
      return append_elements<std::int64_t>(tensor, text);
  }
}

void append_binary_data(const Tensor& tensor, std::string& bytes) {
  if (tensor.dtype() != DType::kString) {
    bytes += std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size());
    return;
  }
  for (const std::string& string : tensor.values<std::string>()) {
    const auto length = static_cast<std::uint32_t>(string.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(string);
  }
}

}  // namespace flatrun::server
