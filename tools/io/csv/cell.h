// What the text of a cell means: a number, a heading, a title or a label.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/csv/records.h"

namespace flatrun::io {

struct CsvNumber {
  long double value = 0;  // exact for any 64-bit integer
  bool is_integer = false;
  char mark = 0;                // the '.' or ',' in it, read as the decimal mark
  bool may_be_grouped = false;  // as in "1,234", where the mark may as well set off thousands
};

// Also takes TRUE, FALSE, nan and inf.
std::optional<CsvNumber> read_number(std::string_view cell);

inline bool is_number(std::string_view cell) { return read_number(cell).has_value(); }

// False for what is more likely a value gone wrong, such as "N/A", "#DIV/0!" or "5%".
bool is_heading(std::string_view cell);

// Whether it has words, and so is not a row with other separators.
bool is_title(std::string_view cell);

// Whether it is a number but for the separators of its thousands, as "1,234.5" is.
bool is_grouped_number(std::string_view cell);

// Whether it is what pandas and R put above the labels of the rows.
bool heads_row_labels(std::string_view cell);

// Whether it labels a row of sums.
bool is_total(std::string_view cell);

// "x[2]" heads the third of the columns of x.
struct IndexedHeading {
  std::string_view name;
  std::size_t index;
};
std::optional<IndexedHeading> read_indexed_heading(std::string_view cell);

// Quotes text if need be, and puts ' before what a spreadsheet would run as a formula.
std::string text_cell(std::string_view content);

// Takes that ' off again.
std::string unguarded(std::string content);

std::vector<std::string> headings_of(const CsvRecord& header);

bool has_number(const CsvRecord& record);

}  // namespace flatrun::io
