#include "tools/io/json/tensor.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "graph/base/check.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/convert_element.h"
#include "graph/tensor/dtype.h"

namespace flatrun::io {
namespace {

using Kind = JsonView::Kind;

constexpr std::size_t kLongText = 1 << 16;

template <class F>
void dispatch_all(DType dtype, const F& f) {
  if (dtype == DType::kString) return f.template operator()<std::string>();
  dispatch_any(dtype, f);
}

bool is_flat(JsonView data) {
  const std::string_view written = data.text();
  return data.is_array() && written[written.find_first_not_of(" \t\r\n", 1)] != '[';
}

void require_nested(JsonView data, const Shape& shape, std::size_t axis) {
  if (axis == shape.size()) return;
  Int count = 0;
  for (const JsonView part : data) {
    require_nested(part, shape, axis + 1);
    ++count;
  }
  if (data.is_array() && count == shape[axis]) return;
  fail(ErrorKind::kInvalidArgument, "the nested data does not have the shape {} on axis {}", shape, axis);
}

Int length_of(JsonView array) {
  Int count = 0;
  for (auto element = array.begin(); element != JsonView::end(); ++element) ++count;
  return count;
}

void visit_nested(JsonView data, std::size_t depth, const std::function<void(JsonView)>& visit) {
  if (depth == 0) return visit(data);
  for (const JsonView part : data) visit_nested(part, depth - 1, visit);
}

void visit_elements(JsonView data, const Shape& shape, const std::function<void(JsonView)>& visit) {
  visit_nested(data, is_flat(data) ? 1 : shape.size(), visit);
}

// Nothing unless all of the text is a number that T holds.
template <class T>
std::optional<T> parse_number(std::string_view written) {
  T value{};
  const auto [end, error] = std::from_chars(written.data(), written.data() + written.size(), value);
  return error == std::errc() && end == written.data() + written.size() ? std::optional(value) : std::nullopt;
}

std::optional<double> read_float(JsonView json) {
  const std::string_view written = json.text();
  if (written == R"("NaN")" || written == R"("Infinity")" || written == R"("-Infinity")") {
    return parse_number<double>(json.string());
  }
  if (json.kind() != Kind::kNumber) return std::nullopt;
  if (const std::optional<double> value = parse_number<double>(written)) return value;
  const double extreme = std::strtod(std::string(written).c_str(), nullptr);  // tells too small from too large
  return std::isinf(extreme) ? std::nullopt : std::optional(extreme);
}

template <class T>
std::optional<T> read_integer(JsonView json) {
  if (json.kind() == Kind::kBool) return json.text() == "true";
  if (const std::optional<T> value = parse_number<T>(json.text())) return value;
  // From 2^53 on, a number such as 3.0 may have been rounded.
  const double value = read_float(json).value_or(NAN);
  const bool fits = value == std::trunc(value) && std::abs(value) < 0x1p53 && std::in_range<T>(static_cast<Int>(value));
  return fits ? std::optional(static_cast<T>(value)) : std::nullopt;
}

template <class T>
std::optional<T> read_element(JsonView json) {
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
Shape nested_shape(JsonView data) {
  Shape shape;
  for (; data.is_array(); data = *data.begin()) {
    shape.push_back(length_of(data));
    if (shape.back() == 0) break;
  }
  return shape;
}

DType needed_dtype(JsonView data, const Shape& shape) {
  std::optional<JsonView> first;
  bool are_bools = true;
  bool are_integers = true;
  visit_elements(data, shape, [&](JsonView element) {
    if (!first) first = element;
    are_bools &= element.kind() == Kind::kBool;
    are_integers = are_integers && parse_number<Int>(element.text()).has_value();
  });
  if (!first) return DType::kFloat64;
  if (are_bools) return DType::kBool;
  if (are_integers) return DType::kInt64;
  return first->kind() == Kind::kString && !read_float(*first) ? DType::kString : DType::kFloat64;
}

template <class T>
void append_element(const T& value, std::string& json) {
  if constexpr (std::is_same_v<T, std::string>) {
    json += to_text(value);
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

Shape read_json_shape(JsonView extents) {
  require(extents.is_array(), "'shape' must be an array");
  const Int rank = length_of(extents);
  require(rank <= kMaxRank, "'shape' has a rank of {}, and the most is {}", rank, kMaxRank);
  Shape shape;
  for (const JsonView json : extents) {
    const Int extent = json.kind() == Kind::kNumber ? read_integer<Int>(json).value_or(-1) : -1;
    require(extent >= 0, "'shape' must have integers from 0 up, found {:.80}", json.text());
    shape.push_back(extent);
  }
  return shape;
}

void require_json_shape(JsonView data, const Shape& shape) {
  const Int needed = element_count(shape);
  if (!is_flat(data)) return require_nested(data, shape, 0);
  const Int found = length_of(data);
  require(found == needed, "the shape {} needs {} elements, found {}", shape, needed, found);
}

Tensor read_json_elements(JsonView data, const TensorType& type, std::string_view dtype_name) {
  Tensor tensor(type.dtype, type.shape);
  dispatch_all(type.dtype, [&]<class T> {
    const std::span<T> values = tensor.values<T>();
    std::size_t index = 0;
    visit_elements(data, type.shape, [&](JsonView element) {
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

Tensor read_json_tensor(JsonView json, std::optional<DType> dtype) {
  const JsonView::Members members = json.members();
  const std::optional<JsonView> data = json.is_object() ? find_member(members, "data") : json;
  if (!data) fail(ErrorKind::kInvalidArgument, "expected an array or an object with 'data'");
  const std::optional<JsonView> extents = find_member(members, "shape");
  const Shape shape = extents ? read_json_shape(*extents) : nested_shape(*data);
  require_json_shape(*data, shape);
  const DType needed = needed_dtype(*data, shape);
  // Integers are read as such, so that a float which cannot hold one is noticed.
  const DType read_as =
      !dtype || (is_float(*dtype) && (needed == DType::kInt64 || needed == DType::kBool)) ? needed : *dtype;
  return convert_faithfully(read_json_elements(*data, {read_as, shape}, to_string(read_as)), dtype.value_or(read_as));
}

void require_fits_json(const Tensor& tensor) {
  if (tensor.dtype() != DType::kString) return;
  for (const std::string& string : tensor.values<std::string>()) {
    require(as_utf8(string) == string, "a string is not UTF-8, so JSON cannot hold it");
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
