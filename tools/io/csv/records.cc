#include "tools/io/csv/records.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/spirit/home/x3.hpp>

#include "graph/base/check.h"

namespace flatrun::io {
namespace {

namespace x3 = boost::spirit::x3;

// What the grammar below needs and fills.
struct Reading {
  void add_plain(std::string_view written) {
    if (written.starts_with('"')) line += std::ranges::count(written, '\n');
    cells.emplace_back(trimmed(written));
  }

  void add_quoted(std::string_view written) {
    line += std::ranges::count(written, '\n');
    const std::string_view inside = written.substr(1, written.rfind('"') - 1);
    cells.emplace_back(trimmed(inside), inside);
  }

  char separator;
  std::vector<CsvCell>& cells;
  std::size_t& line;
};

Reading& reading(const auto& context) { return x3::get<Reading>(context); }
std::string_view matched(const auto& context) { return {_attr(context).begin(), _attr(context).end()}; }

constexpr auto kAddPlain = [](auto& context) { reading(context).add_plain(matched(context)); };
constexpr auto kAddQuoted = [](auto& context) { reading(context).add_quoted(matched(context)); };
constexpr auto kIfSeparator = [](auto& context) { _pass(context) = _attr(context) == reading(context).separator; };

// RFC 4180, with what people add to it: spaces may surround a cell, and quotes are text unless they enclose all of it.
// On Windows, Python's csv module doubles the CR unless it is told not to.
constexpr auto kLineEnd = "\r\r\n" | x3::eol | x3::eoi;
constexpr auto kSpaces = *x3::lit(' ');
constexpr auto kSeparator = x3::omit[x3::char_[kIfSeparator]];
constexpr auto kCellEnd = kSeparator | '\n' | '\r' | x3::eoi;
constexpr auto kQuotes = '"' >> *(~x3::lit('"') | R"("")") >> '"';
constexpr auto kQuotedCell = kQuotes >> *((x3::lit(' ') | '\t') - kCellEnd) >> &kCellEnd;
constexpr auto kPlainCell = (kQuotes | !x3::lit('"')) >> *(x3::char_ - kCellEnd);
constexpr auto kCell = kSpaces >> (x3::raw[kQuotedCell][kAddQuoted] | x3::raw[kPlainCell][kAddPlain]);
constexpr auto kRecordEnd = kSpaces >> kLineEnd;
constexpr auto kRecord = kCell % (kSeparator - kRecordEnd) >> kRecordEnd;

// Takes what matches from the front of `content`.
bool take(std::string_view& content, const auto& parser) {
  const char* next = content.begin();
  const bool matches = x3::parse(next, content.end(), parser);
  content = {next, content.end()};
  return matches;
}

}  // namespace

std::string CsvCell::string() const {
  std::string content(quoted.value_or(text));
  if (quoted) boost::replace_all(content, R"("")", R"(")");
  return content;
}

// Flattened, since Spirit's parsers are fast only once they are inlined.
[[gnu::flatten]] bool CsvRecords::next(CsvRecord& record) {
  if (rest_.empty()) return false;
  record.line = line_;
  record.cells.clear();
  const bool is_whole = take(rest_, x3::with<Reading>(Reading{separator_, record.cells, line_})[kRecord]);
  require_intact(is_whole, "line {}: a quote is not closed", line_);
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
  if (!take(rest_, '#' >> &(' ' | kLineEnd))) return std::nullopt;
  ++line_;
  return take_line(rest_);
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

std::string_view take_line(std::string_view& content) {
  std::string_view line;
  take(content, x3::raw[*(x3::char_ - x3::eol)][([&](auto& context) { line = matched(context); })] >> kLineEnd);
  return line;
}

std::string_view trimmed(std::string_view cell) {
  while (cell.starts_with(' ') || cell.starts_with('\t')) cell.remove_prefix(1);
  while (cell.ends_with(' ') || cell.ends_with('\t')) cell.remove_suffix(1);
  return cell;
}

std::string in_quotes(const std::string& content) {
  return '"' + boost::replace_all_copy(content, R"(")", R"("")") + '"';
}

}  // namespace flatrun::io
