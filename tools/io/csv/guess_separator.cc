#include "tools/io/csv/guess_separator.h"

#include <algorithm>
#include <tuple>

#include "graph/base/check.h"
#include "graph/tensor/shape.h"
#include "tools/io/csv/cell.h"
#include "tools/io/csv/find_table.h"

namespace flatrun::io {
namespace {

// Of the first rows.
struct Score {
  auto rank() const { return std::tuple(numeric, split, numeric == 0 ? labelled : 0, numeric == 0 ? numbers : 0); }

  int numeric = 0;   // those that have only numbers
  int split = 0;     // of those, the ones that have several
  int labelled = 0;  // those that have numbers after a label
  Int numbers = 0;   // cells, which tell the separator to name a bad one by
};

Score score(CsvRecords records) try {
  constexpr int kRowsTried = 200;
  const auto is_value = [](const CsvCell& cell) { return cell.text.empty() || is_number(cell.text); };
  const auto is_unsplit = [](const CsvCell& cell) {
    return !cell.quoted && cell.text.find_first_of(";\t") != std::string_view::npos;
  };
  Score rows;
  CsvRecord row;
  for (int tried = 0; tried < kRowsTried && records.next_filled(row); ++tried) {
    if (std::ranges::any_of(row.cells, is_unsplit)) continue;
    rows.numbers += std::ranges::count_if(row.cells, is_number, &CsvCell::text);
    if (!std::all_of(row.cells.begin() + 1, row.cells.end(), is_value)) continue;
    rows.numeric += is_value(row.cells[0]) ? 1 : 0;
    rows.split += is_value(row.cells[0]) && row.cells.size() > 1 ? 1 : 0;
    rows.labelled += row.end > 1 ? 1 : 0;
  }
  return rows;
} catch (const Error&) {
  return {};  // reading the table reports it
}

std::optional<Table> try_table(const CsvText& csv, char separator) try {
  return find_table_of_numbers(csv, separator);
} catch (const Error&) {
  return std::nullopt;
}

// A single column has no separator to tell its decimal commas by. Its header or the model's shape may.
bool has_decimal_commas(const CsvText& csv, const Fits& fits) {
  const std::optional<Table> split = try_table(csv, ',');
  if (split && (split->first.cells.size() > 2 || (split->header && split->end == 2))) return false;
  std::optional<Table> column = try_table(csv, kNoSeparator);
  if (!column) return false;
  Int rows = 0;
  Int commas = 0;
  for (CsvRecord row; column->rows.next_filled(row); ++rows) {
    const std::optional<CsvNumber> number = read_number(row.cells[0].text);
    if (!number) return false;
    commas += number->mark == ',' && !row.cells[0].quoted ? 1 : 0;
  }
  if (commas == 0) return false;
  if (!split || commas < rows) return fits({rows, 1});
  require_intact(
      split->header || fits({rows, 1}) != fits({rows, 2}),
      "line {}: the comma may separate two cells or be a decimal mark; name the decimal mark with --csv-decimal",
      split->first.line);
  return fits({rows, 1}) && !fits({rows, 2});
}

// As in "12 345,5".
bool may_be_one_number(const CsvRecord& row) {
  const auto digits = [](const CsvCell& cell) { return std::min(cell.text.find_first_of(".,"), cell.text.size()); };
  const auto is_group = [&](const CsvCell& cell) { return digits(cell) == 3 && !cell.text.starts_with('-'); };
  const std::string_view lead = row.cells[0].text.substr(row.cells[0].text.starts_with('-') ? 1 : 0);
  return lead.size() <= 3 && lead.find_first_not_of("0123456789") == std::string_view::npos && !lead.starts_with('0') &&
         std::all_of(row.cells.begin() + 1, row.cells.end(), is_group);
}

void require_spaces_separate(const CsvText& csv, const Fits& fits) {
  Table table = find_table_of_numbers(csv, ' ');
  Int rows = 0;
  for (CsvRecord row; table.rows.next_filled(row); ++rows) {
    if (!may_be_one_number(row)) return;
  }
  require_intact(fits({rows, static_cast<Int>(table.end)}) && !fits({rows, 1}),
                 "line {}: the spaces may separate cells or thousands; use --csv-separator space, or save the numbers "
                 "without thousands separators",
                 table.first.line);
}

}  // namespace

char guess_separator_of_numbers(const CsvText& csv, const Fits& fits) {
  if (csv.options.separator) return *csv.options.separator;
  const bool commas_are_marks = csv.options.decimal_mark == ',';
  char best = commas_are_marks ? ';' : ',';
  Score highest = score(csv.records(best));
  for (const char other : {';', '\t', '|', ' ', ','}) {
    Score rows = other == best ? highest : score(csv.records(other));
    if (other == ',' && commas_are_marks) rows = {.numeric = rows.numeric};
    if (rows.rank() > highest.rank()) std::tie(best, highest) = std::tuple(other, rows);
  }
  if (best == ' ') require_spaces_separate(csv, fits);
  return best == ',' && csv.options.decimal_mark == 0 && has_decimal_commas(csv, fits) ? kNoSeparator : best;
}

char guess_separator_of_text(const CsvText& csv) {
  if (csv.options.separator) return *csv.options.separator;
  // The last skipped line is the header, if there is one.
  std::string_view header;
  for (std::string_view rest = csv.options.skipped_lines ? csv.skipped : ""; !rest.empty();) header = take_line(rest);
  char best = kNoSeparator;
  std::size_t most = 1;
  for (const char other : {',', ';', '\t'}) {
    CsvRecord first;
    (header.empty() ? csv.records(other) : CsvRecords(header, other, csv.line - 1)).next_filled(first);
    if (first.cells.size() > most) std::tie(best, most) = std::tuple(other, first.cells.size());
  }
  return best;
}

}  // namespace flatrun::io
