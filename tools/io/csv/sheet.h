// The text of a table, and what the user says of it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/csv/records.h"

namespace flatrun::io {

// What is left unset is inferred.
struct CsvOptions {
  std::optional<std::size_t> skipped_lines;  // all that follows them is data
  std::optional<char> separator;
  char decimal_mark = 0;  // '.' or ','
};

// Cut where the options say that the data starts.
struct Sheet {
  Sheet(std::string_view content, const CsvOptions& given);

  CsvRecords records(char separator) const { return {body, separator, line}; }

  CsvOptions options;  // with the separator of Excel's "sep=" line
  std::string_view skipped;
  std::string_view body;
  std::size_t line = 1;  // the body's first
};

std::vector<std::string> headings_of(const CsvRecord& header);

bool has_number(const CsvRecord& record);

}  // namespace flatrun::io
