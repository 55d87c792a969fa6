#include "tools/io/csv/sheet.h"

#include <algorithm>

#include "graph/base/check.h"
#include "tools/io/csv/cell.h"

namespace flatrun::io {

Sheet::Sheet(std::string_view content, const CsvOptions& given) : options(given), body(content) {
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

std::vector<std::string> headings_of(const CsvRecord& header) {
  std::vector<std::string> headings;
  for (const CsvCell& cell : header.cells) headings.emplace_back(trimmed(unguarded(cell.string())));
  return headings;
}

bool has_number(const CsvRecord& record) { return std::ranges::any_of(record.cells, is_number, &CsvCell::text); }

}  // namespace flatrun::io
