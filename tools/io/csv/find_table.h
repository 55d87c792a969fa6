// Where in a text the table lies: below its titles and its header, and beside the labels of its rows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tools/io/csv/named_columns.h"
#include "tools/io/csv/records.h"

namespace flatrun::io {

inline constexpr std::string_view kSkipHint = "; if the data starts below it, use --csv-skip";

struct Table {
  CsvRecords rows;  // at the first, which may be an empty one
  CsvRecord first;  // that is not empty
  std::optional<CsvRecord> header;
  std::size_t begin = 0;  // the columns that rows may use
  std::size_t end = 0;
  std::size_t row_labels = 0;        // how many of those label the rows
  bool header_follows_text = false;  // on the line above, so that either may be the header
};

// Each throws if the top of the table could be read in two ways.

// The data starts at the first row with a number.
Table find_table_of_numbers(const CsvText& csv, char separator);

// A header must look unlike text: it has the input's name, names such as y[0], or none above the labels of the rows.
Table find_table_of_text(const CsvText& csv, char separator, const std::string& name);

// The data starts below the line that names the fields.
Table find_table_of_fields(const CsvText& csv, const Fields& fields);

// Throws if the header of a table of numbers may as well be data, or its first row a header.
void require_certain_header(const Table& table);

}  // namespace flatrun::io
