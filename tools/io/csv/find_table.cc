#include "tools/io/csv/find_table.h"

#include <algorithm>
#include <utility>

#include "graph/base/check.h"
#include "tools/io/csv/cell.h"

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
Records skipped_records(const CsvText& csv, char separator) {
  Records found;
  CsvRecords records(csv.skipped, separator, 1);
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
Table under(Records above, const CsvRecords& rows, const CsvRecord& first) {
  Table table{rows, first, std::nullopt, first.begin, first.end};
  if (!above.empty()) align(above.back(), first);
  if (above.empty() || !can_head(above.back(), first)) return table;
  const CsvRecord& header = table.header.emplace(above.back());
  table.begin = std::min(header.begin, first.begin);
  table.end = header.end;
  table.header_follows_text = above.size() > 1 && above[above.size() - 2].line + 1 == header.line;
  // A row of units may have none for the first column.
  const auto names_it = [&](const CsvRecord& other) {
    return can_head(other, first) && !heads_row_labels(other.cells[table.begin].text);
  };
  if (std::ranges::none_of(above, names_it)) table.row_labels = count_row_labels(header, table.begin);
  return table;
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

void require_plain_row_labels(const Table& table, const CsvRecord& header) {
  if (header.begin == table.begin) return;
  const std::optional<CsvNumber> label = read_number(table.first.cells[table.begin].text);
  require_intact(table.row_labels > 0 && header.begin == table.begin + 1 && (!label || label->is_integer),
                 "line {0}: the first column has no heading, and may be data or label the rows; name it, or use "
                 "--csv-skip {0}",
                 header.line);
}

bool counts_from(const CsvRecord& row, long double start) {
  for (const CsvCell& cell : std::span(row.cells).subspan(row.begin, row.used())) {
    const std::optional<CsvNumber> number = read_number(cell.text);
    if (!number || !number->is_integer || number->value != start++) return false;
  }
  return true;
}

bool is_whole(const CsvCell& cell) {
  return cell.text.empty() || read_number(cell.text).value_or(CsvNumber()).is_integer;
}

bool has_only_fractions(CsvRecords rows) {
  for (CsvRecord row; rows.next_filled(row);) {
    if (std::ranges::any_of(std::span(row.cells).subspan(row.begin, row.used()), is_whole)) return false;
  }
  return true;
}

// pandas heads unnamed columns with 0, 1, 2. The longer such a row is, the less it takes to make it stand out.
void require_first_row_is_data(const Table& table) {
  if (!counts_from(table.first, 0)) return;
  CsvRecords rest = table.rows;
  CsvRecord second;
  rest.next_filled(second);
  if (!CsvRecords(rest).next_filled(second)) return;
  const bool counts_on = counts_from(second, read_number(second.cells[second.begin].text).value_or(CsvNumber()).value);
  const bool stands_out = table.first.used() > 3    ? !counts_on
                          : table.first.used() == 3 ? !std::ranges::all_of(second.cells, is_whole)
                                                    : has_only_fractions(rest);
  require_intact(!stands_out, "line {} may be data or the numbers of the columns; use --csv-skip {} or {}",
                 table.first.line, table.first.line - 1, table.first.line);
}

}  // namespace

Table find_table_of_numbers(const CsvText& csv, char separator) {
  CsvRecords rows = csv.records(separator);
  if (csv.options.skipped_lines) return under(skipped_records(csv, separator), rows, first_row(rows));
  Records above;
  CsvRecord first;
  bool is_numbered = false;
  for (CsvRecords rest = rows; !is_numbered; rows = rest) {
    if (!rest.next_filled(first)) refuse_without_numbers(above);
    is_numbered = has_number(first) && numbers_the_columns(first, rest);
    if (has_number(first) && !is_numbered) break;
    above.push_back(first);
  }
  Table table = under(above, rows, first_row(rows));
  for (const CsvRecord& record : std::span(above).first(above.size() - (is_numbered ? 1 : 0))) {
    if (!is_lone_title(record, table.first)) require_headings(record);
  }
  if (table.header) {
    require_plain_row_labels(table, *table.header);
  } else if (!above.empty()) {
    require_intact(is_lone_title(above.back(), table.first), "line {} has {} headings, and line {} has {} cells{}",
                   above.back().line, above.back().used(), table.first.line, table.first.used(), kSkipHint);
  }
  // Without a header, the empty rows above the data are a margin.
  while (!table.header && table.rows.line() < table.first.line) {
    if (!table.rows.take_comment()) table.rows.next(first);
  }
  return table;
}

Table find_table_of_text(const CsvText& csv, char separator, const std::string& name) {
  CsvRecords rows = csv.records(separator);
  Records above = csv.options.skipped_lines ? skipped_records(csv, separator) : Records(1);
  if (!csv.options.skipped_lines) {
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

Table find_table_of_fields(const CsvText& csv, const Fields& fields) {
  auto [header, rows] = find_header(csv, fields);
  const CsvRecord first = first_row(rows);
  align(header, first);
  return {rows, first, header, 0, header.end};
}

void require_certain_header(const Table& table) {
  if (!table.header) return require_first_row_is_data(table);
  // One cell of text below another may as well be a value gone wrong.
  require_intact(!table.header_follows_text || table.end - table.begin > 1, "line {}: '{:.40}' is not a number{}",
                 table.header->line, table.header->cells[table.begin].text, kSkipHint);
}

}  // namespace flatrun::io
