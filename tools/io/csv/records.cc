#include "tools/io/csv/records.h"

#include <algorithm>

#include "graph/base/check.h"

namespace flatrun::io {
namespace {

std::string_view take(std::string_view& content, std::size_t size) {
  const std::string_view front = content.substr(0, size);
  content.remove_prefix(front.size());
  return front;
}

bool ends_line(char letter) { return letter == '\r' || letter == '\n'; }

}  // namespace

std::string_view trimmed(std::string_view cell) {
  while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
  while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
  return cell;
}

std::string_view take_line(std::string_view& content) {
  const std::string_view line = take(content, std::ranges::find_if(content, ends_line) - content.begin());
  // On Windows, Python's csv module doubles the CR unless it is told not to.
  take(content, content.starts_with("\r\r\n") ? 3 : content.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::string CsvCell::string() const {
  if (!quoted) return std::string(text);
  std::string content;
  for (std::size_t at = 0; at < quoted->size(); at += (*quoted)[at] == '"' ? 2 : 1) content += (*quoted)[at];
  return content;
}

bool CsvRecords::next(CsvRecord& record) {
  if (rest_.empty()) return false;
  record.line = line_;
  record.cells.assign(1, take_cell());
  while (take_separator()) record.cells.push_back(take_cell());
  take_line(rest_);
  ++line_;
  record.begin = 0;
  record.end = record.cells.size();
  while (record.used() > 0 && record.cells[record.end - 1].text.empty()) --record.end;
  while (record.used() > 0 && record.cells[record.begin].text.empty()) ++record.begin;
  return true;
}

bool CsvRecords::next_filled(CsvRecord& record) {
  do {
    while (take_comment()) continue;
    if (!next(record)) return false;
  } while (record.used() == 0);
  return true;
}

std::optional<std::string_view> CsvRecords::take_comment() {
  if (!rest_.starts_with('#') || (rest_.size() > 1 && rest_[1] != ' ' && !ends_line(rest_[1]))) return std::nullopt;
  ++line_;
  return take_line(rest_).substr(1);
}

CsvCell CsvRecords::take_cell() {
  take(rest_, rest_.find_first_not_of(' '));
  const std::string_view start = rest_;
  const std::optional<std::string_view> quoted = take_quoted();
  const auto ends_cell = [this](char letter) { return letter == separator_ || ends_line(letter); };
  const std::string_view plain = take(rest_, std::ranges::find_if(rest_, ends_cell) - rest_.begin());
  if (quoted && trimmed(plain).empty()) return {trimmed(*quoted), quoted};
  return {trimmed(start.substr(0, start.size() - rest_.size()))};  // text after the closing quote keeps the quotes
}

std::optional<std::string_view> CsvRecords::take_quoted() {
  if (!rest_.starts_with('"')) return std::nullopt;
  std::size_t close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("\"\"")) close = rest_.find('"', close + 2);
  require_intact(close != std::string_view::npos, "line {}: a quote is not closed", line_);
  const std::string_view inside = take(rest_, close + 1).substr(1, close - 1);
  line_ += std::ranges::count(inside, '\n');
  return inside;
}

bool CsvRecords::take_separator() {
  if (!rest_.starts_with(separator_)) return false;
  take(rest_, separator_ == ' ' ? rest_.find_first_not_of(' ') : 1);
  return separator_ != ' ' || (!rest_.empty() && !ends_line(rest_[0]));
}

CsvText::CsvText(std::string_view content, const CsvOptions& given) : options(given), body(content) {
  if (const std::size_t zero = content.find('\0'); zero != std::string_view::npos) {
    fail(ErrorKind::kInvalidFile, "line {} has a zero byte; if the file is text, name its --encoding",
         std::ranges::count(content.substr(0, zero), '\n') + 1);
  }
  std::string_view rest = content;
  const bool names_separator = content.starts_with("sep=") && take_line(rest).size() == 5;
  if (names_separator && !options.separator) options.separator = content[4];
  for (; line <= options.skipped_lines.value_or(names_separator ? 1 : 0) && !body.empty(); ++line) take_line(body);
  skipped = content.substr(0, content.size() - body.size());
}

std::string in_quotes(const std::string& content) {
  std::string quoted = "\"";
  for (const char letter : content) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace flatrun::io
