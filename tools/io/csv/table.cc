#include "tools/io/csv/table.h"

#include <algorithm>
#include <numeric>

#include "graph/base/check.h"
#include "tools/io/csv/cell.h"
#include "tools/io/csv/layout.h"
#include "tools/io/csv/rows.h"

namespace flatrun::io {
namespace {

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
void require_first_row_is_data(const TableLayout& layout) {
  if (layout.header || !counts_from(layout.first, 0)) return;
  CsvRecords rest = layout.rows;
  CsvRecord second;
  rest.next_filled(second);
  if (!CsvRecords(rest).next_filled(second)) return;
  const bool counts_on = counts_from(second, read_number(second.cells[second.begin].text).value_or(CsvNumber()).value);
  const bool stands_out = layout.first.used() > 3    ? !counts_on
                          : layout.first.used() == 3 ? !std::ranges::all_of(second.cells, is_whole)
                                                     : has_only_fractions(rest);
  require_intact(!stands_out, "line {} may be data or the numbers of the columns; use --csv-skip {} or {}",
                 layout.first.line, layout.first.line - 1, layout.first.line);
}

// One cell of text below another may as well be a value gone wrong.
void require_header_is_no_data(const TableLayout& layout) {
  if (!layout.header || !layout.header_follows_text || layout.end - layout.begin > 1) return;
  fail(ErrorKind::kInvalidFile, "line {}: '{:.40}' is not a number{}", layout.header->line,
       layout.header->cells[layout.begin].text, kSkipHint);
}

}  // namespace

Tensor read_table(std::string_view content, const Field& field, const CsvOptions& options, const Fits& fits) {
  const Sheet sheet(content, options);
  const bool is_text = field.dtype == DType::kString;
  const TableLayout layout = is_text ? layout_of_text(sheet, separator_of_text(sheet), field.name)
                                     : layout_of_numbers(sheet, separator_of_numbers(sheet, fits));
  ColumnGroup all{field.name, field.dtype, std::vector<std::size_t>(layout.end - layout.begin - layout.row_labels)};
  std::iota(all.columns.begin(), all.columns.end(), layout.begin + layout.row_labels);
  Tensor table = read_rows(layout, {&all, 1}, options)[0];
  if (is_text || options.skipped_lines) return table;
  require_header_is_no_data(layout);
  require_first_row_is_data(layout);
  return table;
}

NamedTensors read_table_fields(std::string_view content, const Fields& fields, const CsvOptions& options) {
  const TableLayout layout = layout_of_fields(Sheet(content, options), fields);
  const CsvRecord header = layout.header.value_or(CsvRecord());
  std::vector<ColumnGroup> groups;
  try {
    groups = fields.columns(std::span<const std::string>(headings_of(header)).first(header.end));
  } catch (...) {
    rethrow_in(text("line {}", header.line));
  }
  for (ColumnGroup& group : groups) {
    const std::string_view first = group.columns[0] < layout.first.end ? layout.first.cells[group.columns[0]].text : "";
    if (!group.dtype && !first.empty() && !is_number(first)) group.dtype = DType::kString;
  }
  NamedTensors tensors;
  for (std::size_t i = 0; const Tensor& tensor : read_rows(layout, groups, options)) tensors[groups[i++].name] = tensor;
  return tensors;
}

}  // namespace flatrun::io
