#include "graph/csv/cell.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string>

namespace flatrun::graph {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_word(std::string_view cell, std::string_view word) {
  return std::ranges::equal(cell, word,
                            [](char found, char lower) { return found == lower || found + ('a' - 'A') == lower; });
}

template <class T>
std::optional<T> parse(std::string_view digits) {
  T value{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

bool may_be_grouped(std::string_view digits, std::size_t mark) {
  return mark >= 1 && mark <= 3 && digits[0] != '0' && digits.size() == mark + 4 &&
         digits.find_first_not_of(kDigits, mark + 1) == std::string_view::npos;
}

}  // namespace

std::optional<CsvNumber> read_number(std::string_view cell) {
  if (is_word(cell, "true") || is_word(cell, "false")) return CsvNumber{cell.size() == 4 ? 1.0L : 0.0L, true};
  const int sign = cell.starts_with('-') ? -1 : 1;
  if (cell.find_first_of("+-") == 0) cell.remove_prefix(1);
  if (cell.starts_with('-')) return std::nullopt;
  if (const auto whole = parse<std::uint64_t>(cell)) return CsvNumber{sign * static_cast<long double>(*whole), true};
  const std::size_t mark = cell.find_first_of(".,");
  std::string with_point(cell);
  if (mark != std::string_view::npos) with_point[mark] = '.';
  const std::optional<double> value = parse<double>(with_point);
  if (!value) return std::nullopt;
  if (mark == std::string_view::npos) return CsvNumber{sign * *value};
  return CsvNumber{sign * *value, false, cell[mark], may_be_grouped(cell, mark)};
}

bool is_heading(std::string_view cell) {
  constexpr std::array kGaps{"na", "n/a", "null", "none", "-", "?"};
  const bool is_error_code = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?') || cell == "#N/A");
  const std::size_t digit = cell.find_first_of(kDigits);
  const bool starts_as_number = digit != std::string_view::npos && cell.find_first_not_of("+-.,($€£¥ ") == digit;
  return !is_error_code && !starts_as_number &&
         std::ranges::none_of(kGaps, [&](const char* gap) { return is_word(cell, gap); });
}

bool is_title(std::string_view cell) {
  return cell.find_first_not_of("0123456789+-.,;eE \t") != std::string_view::npos;
}

}  // namespace flatrun::graph
