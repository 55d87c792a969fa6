#include "tools/io/csv/header.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "graph/base/check.h"

namespace flatrun::io {
namespace {

struct Candidate {
  // Spaces are common within headings, so they separate only if that finds more.
  auto rank() const { return std::tuple(matches, rows.separator() != ' ', header.cells.size()); }

  CsvRecord header;
  CsvRecords rows;
  std::size_t matches = 0;
  bool is_comment = false;
};

// Of equally good lines, the last comment or else the first row.
std::optional<Candidate> best_line(CsvRecords records, const Fields& fields) {
  constexpr int kLinesTried = 200;
  std::optional<Candidate> best;
  const auto consider = [&](const CsvRecord& record, bool is_comment) {
    const auto is_field = [&](const std::string& heading) { return fields.has(heading); };
    const std::size_t matches = std::ranges::count_if(headings_of(record), is_field);
    const bool is_better = !best || matches > best->matches ||
                           (matches == best->matches && best->is_comment && (is_comment || !has_number(record)));
    if (is_better && record.used() > 0) best = Candidate{record, records, matches, is_comment};
    return is_better;
  };
  try {
    CsvRecord record;
    for (int tried = 0; tried < kLinesTried; ++tried) {
      CsvRecords as_row = records;
      if (const std::optional<std::string_view> comment = records.take_comment()) {
        if (CsvRecords(*comment, records.separator(), as_row.line()).next(record)) consider(record, true);
        // A heading may start so too, as "# of rooms" does.
        if (as_row.next(record) && fields.has(record.cells[0].text)) consider(record, true);
      } else if (!records.next(record) ||
                 (!consider(record, false) && best && best->matches > 0 && has_number(record))) {
        break;
      }
    }
  } catch (const Error&) {
    return best;  // reading the rows reports it
  }
  return best;
}

}  // namespace

Header find_header(const Sheet& sheet, const Fields& fields) {
  const bool skips = sheet.options.skipped_lines.has_value();
  std::optional<Candidate> best;
  for (const char usual : {',', ';', '\t', '|', ' '}) {
    const char separator = sheet.options.separator.value_or(usual);
    std::optional<Candidate> found =
        best_line(skips ? CsvRecords(sheet.skipped, separator, 1) : sheet.records(separator), fields);
    if (found && (!best || found->rank() > best->rank())) best = std::move(found);
  }
  if (!best) fail(ErrorKind::kInvalidFile, "it has no header{}", skips ? " in the lines that --csv-skip skips" : "");
  const bool is_one_column = best->header.cells.size() == 1 && !sheet.options.separator;
  const char separator = is_one_column ? kNoSeparator : best->rows.separator();
  return {best->header, skips ? sheet.records(separator) : best->rows.separated_by(separator)};
}

}  // namespace flatrun::io
