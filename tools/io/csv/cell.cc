#include "tools/io/csv/cell.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace flatrun::io {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kMinusSign = "\u2212";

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

// Apostrophes are looked past, so that text which starts with one reads back as it was.
bool needs_guard(std::string_view content) {
  const std::size_t start = content.find_first_not_of("' \t\r\n");
  if (start == std::string_view::npos || content.find_first_of("=+-@") != start) return false;
  const std::optional<CsvNumber> number = read_number(content);
  return !number || !std::isfinite(number->value);
}

}  // namespace

std::optional<CsvNumber> read_number(std::string_view cell) {
  if (is_word(cell, "true") || is_word(cell, "false")) return CsvNumber{cell.size() == 4 ? 1.0L : 0.0L, true};
  const int sign = cell.starts_with('-') || cell.starts_with(kMinusSign) ? -1 : 1;
  if (sign < 0 || cell.starts_with('+')) cell.remove_prefix(cell.starts_with(kMinusSign) ? kMinusSign.size() : 1);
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
  if (read_indexed_heading(cell)) return true;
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

bool is_grouped_number(std::string_view cell) {
  return cell.find_first_of(kDigits) <= 1 &&
         cell.find_first_not_of("0123456789.,' \u00A0\u202F", cell.starts_with('-') ? 1 : 0) == std::string_view::npos;
}

bool heads_row_labels(std::string_view cell) { return cell.empty() || cell.starts_with("Unnamed: "); }

bool is_total(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return is_word(cell, "total") || is_word(cell, "totals") || is_word(cell, "grand total") || is_word(cell, "sum");
}

std::optional<IndexedHeading> read_indexed_heading(std::string_view cell) {
  const std::size_t open = cell.ends_with(']') ? cell.rfind('[') : std::string_view::npos;
  if (open == std::string_view::npos) return std::nullopt;
  const std::optional<std::size_t> index = parse<std::size_t>(cell.substr(open + 1, cell.size() - open - 2));
  return index ? std::optional(IndexedHeading{cell.substr(0, open), *index}) : std::nullopt;
}

std::string text_cell(std::string_view content) {
  std::string cell = (needs_guard(content) ? "'" : "") + std::string(content);
  const bool is_plain = !cell.empty() && cell.find_first_of(",;\"\t\r\n") == std::string::npos &&
                        cell.find_first_of("# ") != 0 && !cell.ends_with(' ') && !is_total(cell);
  return is_plain ? cell : in_quotes(cell);
}

std::string unguarded(std::string content) {
  if (content.starts_with('\'') && needs_guard(std::string_view(content).substr(1))) content.erase(0, 1);
  return content;
}

std::vector<std::string> headings_of(const CsvRecord& header) {
  std::vector<std::string> headings;
  for (const CsvCell& cell : header.cells) headings.emplace_back(trimmed(unguarded(cell.string())));
  return headings;
}

bool has_number(const CsvRecord& record) { return std::ranges::any_of(record.cells, is_number, &CsvCell::text); }

}  // namespace flatrun::io
