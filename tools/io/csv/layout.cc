#include "tools/io/csv/layout.h"

#include <algorithm>
#include <utility>

#include "graph/base/check.h"
#include "tools/io/csv/cell.h"
#include "tools/io/csv/header.h"

namespace flatrun::io {
namespace {

using Records = std::vector<CsvRecord>;

// Without a record if there is none.
CsvRecord peek(CsvRecords records) {
  CsvRecord record;
  return records.next_filled(record) ? record : CsvRecord();
}

CsvRecord first_row(const CsvRecords& rows) {
  CsvRecord first = peek(rows);
  require_intact(first.used() > 0, "it has no row of data");
  return first;
}

// Skipped lines may hold anything, so those from an unclosed quote on are left out.
Records skipped_records(const Sheet& sheet, char separator) {
  Records found;
  CsvRecords records(sheet.skipped, separator, 1);
  try {
    for (CsvRecord record; records.next_filled(record);) found.push_back(record);
  } catch (const Error&) {
    return found;
  }
  return found;
}

// R's write.table quotes the headings and the labels of the rows, and has no cell above the labels.
void align(CsvRecord& header, const CsvRecord& first) {
  const auto is_quoted = [](const CsvCell& cell) { return cell.quoted.has_value(); };
  if (first.used() != header.cells.size() + 1 || !is_quoted(first.cells[0])) return;
  if (!std::ranges::all_of(header.cells, is_quoted) || std::ranges::all_of(first.cells, is_quoted)) return;
  header.cells.insert(header.cells.begin(), CsvCell());
  ++header.begin;
  ++header.end;
}

// How many columns from `begin` on label the rows. Each time that pandas reads and saves a table, it adds one.
std::size_t count_row_labels(const CsvRecord& header, std::size_t begin) {
  std::size_t column = std::max(begin, header.begin);
  while (column + 1 < header.end && heads_row_labels(header.cells[column].text)) ++column;
  return column - begin;
}

// pandas heads unnamed columns with 0, 1, 2. It shows where they stand beside the labels of the rows.
bool numbers_the_columns(const CsvRecord& record, const CsvRecords& rest) {
  const std::size_t labels = count_row_labels(record, 0);
  for (std::size_t column = labels; column < record.end; ++column) {
    if (record.cells[column].text != std::to_string(column - labels)) return false;
  }
  return labels > 0 && peek(rest).begin == 0;
}

bool is_lone_title(const CsvRecord& record, const CsvRecord& first) {
  return record.used() == 1 && first.used() > 1 && record.begin <= first.begin &&
         is_title(record.cells[record.begin].text);
}

bool can_head(const CsvRecord& record, const CsvRecord& first) {
  return !is_lone_title(record, first) && record.end >= first.end && record.end <= first.cells.size();
}

// `above` has the lines that are not data. The last is the header, if it is as wide as the table.
TableLayout under(Records above, const CsvRecords& rows, const CsvRecord& first) {
  TableLayout layout{rows, first, std::nullopt, first.begin, first.end};
  if (!above.empty()) align(above.back(), first);
  if (above.empty() || !can_head(above.back(), first)) return layout;
  const CsvRecord& header = layout.header.emplace(above.back());
  layout.begin = std::min(header.begin, first.begin);
  layout.end = header.end;
  layout.header_follows_text = above.size() > 1 && above[above.size() - 2].line + 1 == header.line;
  // A row of units may have none for the first column.
  const auto names_it = [&](const CsvRecord& other) {
    return can_head(other, first) && !heads_row_labels(other.cells[layout.begin].text);
  };
  if (std::ranges::none_of(above, names_it)) layout.row_labels = count_row_labels(header, layout.begin);
  return layout;
}

[[noreturn]] void refuse_without_numbers(const Records& lines) {
  fail(ErrorKind::kInvalidFile, "it has no row of numbers{}",
       lines.empty() ? "" : text(": line {} starts with '{:.40}'", lines.back().line, lines.back().cells[0].text));
}

void require_headings(const CsvRecord& record) {
  for (const CsvCell& cell : record.cells) {
    require_intact(is_heading(cell.text), "line {}: '{:.40}' is not a number{}", record.line, cell.text, kSkipHint);
  }
}

void require_plain_row_labels(const TableLayout& layout, const CsvRecord& header) {
  if (header.begin == layout.begin) return;
  const std::optional<CsvNumber> label = read_number(layout.first.cells[layout.begin].text);
  require_intact(layout.row_labels > 0 && header.begin == layout.begin + 1 && (!label || label->is_integer),
                 "line {0}: the first column has no heading, and may be data or label the rows; name it, or use "
                 "--csv-skip {0}",
                 header.line);
}

}  // namespace

TableLayout layout_of_numbers(const Sheet& sheet, char separator) {
  CsvRecords rows = sheet.records(separator);
  if (sheet.options.skipped_lines) return under(skipped_records(sheet, separator), rows, first_row(rows));
  Records above;
  CsvRecord first;
  bool is_numbered = false;
  for (CsvRecords rest = rows; !is_numbered; rows = rest) {
    if (!rest.next_filled(first)) refuse_without_numbers(above);
    is_numbered = has_number(first) && numbers_the_columns(first, rest);
    if (has_number(first) && !is_numbered) break;
    above.push_back(first);
  }
  TableLayout layout = under(above, rows, first_row(rows));
  for (const CsvRecord& record : std::span(above).first(above.size() - (is_numbered ? 1 : 0))) {
    if (!is_lone_title(record, layout.first)) require_headings(record);
  }
  if (layout.header) {
    require_plain_row_labels(layout, *layout.header);
  } else if (!above.empty()) {
    require_intact(is_lone_title(above.back(), layout.first), "line {} has {} headings, and line {} has {} cells{}",
                   above.back().line, above.back().used(), layout.first.line, layout.first.used(), kSkipHint);
  }
  // Without a header, the empty rows above the data are a margin.
  while (!layout.header && layout.rows.line() < layout.first.line) {
    if (!layout.rows.take_comment()) layout.rows.next(first);
  }
  return layout;
}

TableLayout layout_of_text(const Sheet& sheet, char separator, const std::string& name) {
  CsvRecords rows = sheet.records(separator);
  Records above = sheet.options.skipped_lines ? skipped_records(sheet, separator) : Records(1);
  if (!sheet.options.skipped_lines) {
    require_intact(rows.next_filled(above[0]), "it has no row of data");
    const Fields input({{name}}, Fields::OtherColumns::kIgnored);
    const std::string last = headings_of(above[0])[above[0].end - 1];
    require_intact(input.has(last) || read_indexed_heading(last) || count_row_labels(above[0], 0) > 0,
                   "line {0} may be a header or data; use --csv-skip {0} or {1}", above[0].line, above[0].line - 1);
  }
  // An empty cell is text too.
  CsvRecord first = first_row(rows);
  first.begin = 0;
  first.end = above.empty() ? first.cells.size() : first.end;
  return under(std::move(above), rows, first);
}

TableLayout layout_of_fields(const Sheet& sheet, const Fields& fields) {
  auto [header, rows] = find_header(sheet, fields);
  const CsvRecord first = first_row(rows);
  align(header, first);
  return {rows, first, header, 0, header.end};
}

}  // namespace flatrun::io
