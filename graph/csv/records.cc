#include "graph/csv/records.h"

#include <algorithm>
#include <utility>

#include "graph/check.h"

namespace flatrun::graph {
namespace {

std::string_view take(std::string_view& content, std::size_t size) {
  const std::string_view front = content.substr(0, size);
  content.remove_prefix(front.size());
  return front;
}

std::string_view trimmed(std::string_view cell) {
  take(cell, cell.find_first_not_of(" \t"));
  return cell.substr(0, cell.find_last_not_of(" \t") + 1);
}

}  // namespace

std::string_view take_line(std::string_view& content) {
  const std::string_view line = take(content, content.find_first_of("\r\n"));
  take(content, content.starts_with("\r\n") ? 2 : 1);
  return line;
}

bool CsvRecords::next() {
  while (!rest_.empty()) {
    line_ = next_line_;
    cells_.assign(1, take_cell());
    while (rest_.starts_with(separator_)) {
      rest_.remove_prefix(1);
      cells_.push_back(take_cell());
    }
    take_line(rest_);
    ++next_line_;
    if (!std::ranges::all_of(cells_, &std::string_view::empty)) return true;
  }
  return false;
}

std::string_view CsvRecords::take_cell() {
  take(rest_, rest_.find_first_not_of(' '));
  const std::string_view start = rest_;
  const std::optional<std::string_view> quoted = take_quoted();
  const auto ends_cell = [this](char letter) { return letter == separator_ || letter == '\r' || letter == '\n'; };
  const std::string_view plain = take(rest_, std::ranges::find_if(rest_, ends_cell) - rest_.begin());
  // Text after the closing quote makes the quotes part of the cell.
  return trimmed(quoted && trimmed(plain).empty() ? *quoted : start.substr(0, start.size() - rest_.size()));
}

std::optional<std::string_view> CsvRecords::take_quoted() {
  if (!rest_.starts_with('"')) return std::nullopt;
  std::size_t close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("\"\"")) close = rest_.find('"', close + 2);
  require_intact(close != std::string_view::npos, "line {}: a quote is not closed", next_line_);
  const std::string_view inside = take(rest_, close + 1).substr(1, close - 1);
  next_line_ += std::ranges::count(inside, '\n');
  return inside;
}

}  // namespace flatrun::graph
