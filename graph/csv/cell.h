// What one cell of a spreadsheet says.
#pragma once

#include <optional>
#include <string_view>

namespace flatrun::graph {

struct CsvNumber {
  long double value = 0;  // exact for any 64-bit integer
  bool is_integer = false;
  char mark = 0;                // the '.' or ',' in it, read as the decimal mark
  bool may_be_grouped = false;  // as in "1,234", where the mark may as well set off thousands
};

// Also takes TRUE, FALSE, nan and inf.
std::optional<CsvNumber> read_number(std::string_view cell);

// False for what is more likely a value gone wrong, such as "N/A", "#DIV/0!" or "5%".
bool is_heading(std::string_view cell);

// Whether it has words, and so is not a row with other separators.
bool is_title(std::string_view cell);

}  // namespace flatrun::graph
