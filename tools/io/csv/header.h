// Finding the header of a table by the names that it should have.
#pragma once

#include "tools/io/csv/headings.h"
#include "tools/io/csv/sheet.h"

namespace flatrun::io {

struct Header {
  CsvRecord record;
  CsvRecords rows;  // where the data starts
};

// The line that names the most fields, with the separator that makes it so.
Header find_header(const Sheet& sheet, const Fields& fields);

}  // namespace flatrun::io
