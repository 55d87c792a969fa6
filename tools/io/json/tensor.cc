#include "tools/io/json/tensor.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "graph/base/check.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/convert_element.h"
#include "graph/tensor/dtype.h"
#include "tools/io/utf8.h"

namespace flatrun::io {
namespace {

using Kind = JsonView::Kind;

constexpr std::size_t kLongText = 1 << 16;

template <class F>
void dispatch_all(DType dtype, const F& f) {
  if (dtype == DType::kString) return f.template operator()<std::string>();
  dispatch_any(dtype, f);
}

bool is_flat(const JsonView& data) { return data.is_array() && !data.is_array_of(Kind::kArray); }

void for_each_element(const JsonView& data, const Shape& shape, const JsonView::Visit& visit) {
  data.for_each(is_flat(data) ? 1 : shape.size(), visit);
}

// Nothing unless all of the text is a number that T holds.
template <class T>
std::optional<T> parse_number(std::string_view written) {
  T value{};
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), value);
  return error == std::errc() && end == written.data() + written.size() ? std::optional(value) : std::nullopt;
}

std::optional<double> read_float(const JsonView& json) {
  const std::string_view written = json.text();
  if (json.kind() != Kind::kNumber) {
    const bool is_special = written == R"("NaN")" || written == R"("Infinity")" || written == R"("-Infinity")";
    return is_special ? parse_number<double>(json.string()) : std::nullopt;
  }
  if (const std::optional<double> value = parse_number<double>(written)) return value;
  const double extreme = std::strtod(std::string(written).c_str(), nullptr);  // tells too small from too large
  return std::isinf(extreme) ? std::nullopt : std::optional(extreme);
}

template <class T>
std::optional<T> read_integer(const JsonView& json) {
  if (json.kind() == Kind::kBool) return json.text() == "true";
  if (const std::optional<T> value = parse_number<T>(json.text())) return value;
  // From 2^53 on, a number such as 3.0 may have been rounded.
  const double value = read_float(json).value_or(NAN);
  const bool fits = value == std::trunc(value) && std::abs(value) < 0x1p53 && std::in_range<T>(static_cast<Int>(value));
  return fits ? std::optional(static_cast<T>(value)) : std::nullopt;
}

template <class T>
std::optional<T> read_element(const JsonView& json) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (json.kind() == Kind::kString) return json.string();
  } else if constexpr (std::is_same_v<T, bool>) {
    if (const auto value = read_integer<std::uint8_t>(json); value && *value <= 1) return *value == 1;
  } else if constexpr (std::is_integral_v<T>) {
    return read_integer<T>(json);
  } else if (const std::optional<double> value = read_float(json)) {
    const T rounded = convert<T>(*value);
    if (std::isinf(convert<double>(rounded)) == std::isinf(*value)) return rounded;
  }
  return std::nullopt;
}

// That of the first elements.
Shape nested_shape(const JsonView& data) {
  if (!data.is_array()) return {};
  Shape outer{static_cast<Int>(data.size())};
  if (is_flat(data)) return outer;
  std::optional<Shape> inner;
  data.for_each(1, [&](const JsonView& row) {
    if (!inner) inner = nested_shape(row);
  });
  return join(outer, inner.value_or(Shape()));
}

bool has_point(const JsonView& data) { return data.text().find('.') != std::string_view::npos; }

// Nothing unless there are elements, and all are written as integers.
std::optional<Tensor> read_int64s(const JsonView& data, const Shape& shape) {
  if (element_count(shape) == 0 || has_point(data)) return std::nullopt;
  Tensor tensor(DType::kInt64, shape);
  Int* next = tensor.values<Int>().data();
  bool are_integers = true;
  for_each_element(data, shape, [&](const JsonView& element) {
    const std::optional<Int> value = parse_number<Int>(element.text());
    are_integers &= value.has_value();
    *next++ = value.value_or(0);
  });
  return are_integers ? std::optional(tensor) : std::nullopt;
}

// For elements that are not all integers.
DType dtype_to_read(const JsonView& data, const Shape& shape, std::optional<DType> wanted) {
  if (wanted && (!is_float(*wanted) || has_point(data))) return *wanted;
  std::optional<bool> starts_with_text;
  bool are_bools = element_count(shape) > 0;
  for_each_element(data, shape, [&](const JsonView& element) {
    if (!starts_with_text) starts_with_text = element.kind() == Kind::kString && !read_float(element);
    are_bools &= element.kind() == Kind::kBool;
  });
  return are_bools ? DType::kBool : wanted.value_or(starts_with_text == true ? DType::kString : DType::kFloat64);
}

template <class T>
void append_element(const T& value, std::string& json) {
  if constexpr (std::is_same_v<T, std::string>) {
    json += json_string(value);
  } else if constexpr (kIsHalf<T>) {
    append_element(convert<float>(value), json);
  } else if (std::isfinite(value)) {
    std::array<char, 32> digits{};
    json.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
  } else {
    json += std::isnan(value) ? R"("NaN")" : std::signbit(value) ? R"("-Infinity")" : R"("Infinity")";
  }
}

void append_block(std::span<const Int> shape, std::string& json, const std::function<void()>& append_next) {
  if (shape.empty()) return append_next();
  json += '[';
  for (Int i = 0; i < shape[0]; ++i) {
    if (i > 0) json += ',';
    append_block(shape.subspan(1), json, append_next);
  }
  json += ']';
}

}  // namespace

Shape read_json_shape(const JsonView& sizes) {
  require(sizes.is_array(), "'shape' must be an array");
  require(sizes.size() <= kMaxRank, "'shape' has a rank of {}, and the most is {}", sizes.size(), kMaxRank);
  Shape shape;
  sizes.for_each(1, [&](const JsonView& json) {
    shape.push_back(json.kind() == Kind::kNumber ? read_integer<Int>(json).value_or(-1) : -1);
    require(shape.back() >= 0, "'shape' must have integers from 0 up, found {:.80}", json.text());
  });
  return shape;
}

void require_json_shape(const JsonView& data, const Shape& shape) {
  const Int needed = element_count(shape);
  if (is_flat(data)) {
    return require(std::cmp_equal(data.size(), needed), "the shape {} needs {} elements, found {}", shape, needed,
                   data.size());
  }
  if (shape.empty()) return;
  data.for_each_down_to(shape.size() - 1, [&](const JsonView& part) {
    if (part.is_array() && std::cmp_equal(part.size(), shape[part.level()])) return;
    fail(ErrorKind::kInvalidArgument, "the nested data does not have the shape {} on axis {}", shape, part.level());
  });
}

Tensor read_json_elements(const JsonView& data, const TensorType& type, std::string_view dtype_name) {
  Tensor tensor(type.dtype, type.shape);
  dispatch_all(type.dtype, [&]<class T> {
    const std::span<T> values = tensor.values<T>();
    std::size_t index = 0;
    for_each_element(data, type.shape, [&](const JsonView& element) {
      std::optional<T> value = read_element<T>(element);
      if (!value) {
        fail(ErrorKind::kInvalidArgument, "element {} is {:.80}, which is not of datatype {}", index, element.text(),
             dtype_name);
      }
      values[index++] = std::move(*value);
    });
  });
  return tensor;
}

Tensor read_json_tensor(const JsonView& json, std::optional<DType> dtype) {
  const JsonView::Members members = json.members();
  const std::optional<JsonView> data = json.is_object() ? find_member(members, "data") : json;
  if (!data) fail(ErrorKind::kInvalidArgument, "expected an array or an object with 'data'");
  const std::optional<JsonView> sizes = find_member(members, "shape");
  const Shape shape = sizes ? read_json_shape(*sizes) : nested_shape(*data);
  require_json_shape(*data, shape);
  // Integers are read as such, so that a float which cannot hold one is noticed.
  if (const auto integers = !dtype || is_float(*dtype) ? read_int64s(*data, shape) : std::nullopt) {
    return convert_faithfully(*integers, dtype.value_or(DType::kInt64));
  }
  const DType read_as = dtype_to_read(*data, shape, dtype);
  return convert_faithfully(read_json_elements(*data, {read_as, shape}, to_string(read_as)), dtype.value_or(read_as));
}

std::string json_string(std::string_view content) {
  const std::string valid = as_utf8(content);
  rapidjson::StringBuffer json;
  rapidjson::Writer(json).String(valid.data(), valid.size());
  return {json.GetString(), json.GetSize()};
}

void require_fits_json(const Tensor& tensor) {
  if (tensor.dtype() != DType::kString) return;
  for (const std::string& string : tensor.values<std::string>()) {
    require(is_utf8(string), "a string is not UTF-8, so JSON cannot hold it");
  }
}

void append_json_elements(const Tensor& tensor, Nesting nesting, std::string& json,
                          const std::function<void()>& pass_on) {
  require_fits_json(tensor);
  // An array without elements may have any number of empty rows.
  const bool nests = nesting == Nesting::kNested && tensor.size() > 0;
  dispatch_all(tensor.dtype(), [&]<class T> {
    const T* next = tensor.values<T>().data();
    append_block(nests ? tensor.shape() : Shape{static_cast<Int>(tensor.size())}, json, [&] {
      append_element(*next++, json);
      if (json.size() >= kLongText && pass_on) pass_on();
    });
  });
}

}  // namespace flatrun::io
