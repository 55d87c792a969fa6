#include "ops/expr/strings.h"

#include <charconv>
#include <cmath>
#include <cstdint>

#include "graph/base/check.h"
#include "graph/base/interruption.h"
#include "graph/tensor/dtype.h"

namespace flatrun::ops {
namespace {

constexpr Int kWorkPerString = 100;

template <class T>
std::string spell(T number) {
  note_work(kWorkPerString);
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "INF" : "-INF";
  return text("{}", number);
}

template <class T>
Value spell_all(Value x) {
  const Tensor numbers = x.read().to(dtype_of<T>());
  Strings strings;
  for (const T number : numbers.values<T>()) strings.push_back(spell(number));
  return string_constant(x.program(), x.shape(), strings);
}

template <class T>
bool parse(std::string_view digits, T& number) {
  note_work(kWorkPerString);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end();
}

// An integer is read as one, since a double cannot hold them all.
template <class T>
Tensor parse_all(Value x) {
  std::vector<T> numbers;
  for (const std::string& string : read_strings(x)) {
    if (parse(string, numbers.emplace_back())) continue;
    double real = 0;
    require(parse(string, real), "cannot read '{}' as a number", string);
    numbers.back() = Tensor::of<double>({}, {real}).to(dtype_of<T>()).template values<T>()[0];
  }
  return Tensor::of(x.shape(), numbers);
}

}  // namespace

Strings read_strings(Value x) {
  require(x.dtype() == DType::kString, "expected strings, found {}", x.type());
  const Tensor tensor = x.read();
  return {tensor.values<std::string>().begin(), tensor.values<std::string>().end()};
}

Value string_constant(Program& program, const Shape& shape, const Strings& strings) {
  return program.constant(Tensor::of(shape, strings));
}

Strings split_text(std::string_view whole, std::string_view delimiter, Int most_cuts) {
  require(!delimiter.empty(), "the delimiter must not be empty");
  Strings parts;
  while (std::ssize(parts) < most_cuts) {
    note_work(kWorkPerString);
    const std::size_t cut = whole.find(delimiter);
    if (cut == std::string_view::npos) break;
    parts.emplace_back(whole.substr(0, cut));
    whole.remove_prefix(cut + delimiter.size());
  }
  parts.emplace_back(whole);
  return parts;
}

Value numbers_to_strings(Value x) {
  if (is_float(x.dtype())) return x.dtype() == DType::kFloat64 ? spell_all<double>(x) : spell_all<float>(x);
  return x.dtype() == DType::kUInt64 ? spell_all<std::uint64_t>(x) : spell_all<Int>(x);
}

Value strings_to_numbers(Value x, DType dtype) {
  if (dtype == DType::kUInt64) return x.program().constant(parse_all<std::uint64_t>(x));
  return x.program().constant((is_integer(dtype) ? parse_all<Int>(x) : parse_all<double>(x)).to(dtype));
}

}  // namespace flatrun::ops
