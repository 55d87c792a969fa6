// A table, as spreadsheets and programs save one. What could be read in two ways is refused, and errors name the line.
#pragma once

#include <string_view>

#include "flatrun/tensor_io.h"
#include "tools/io/csv/guess_separator.h"
#include "tools/io/csv/named_columns.h"

namespace flatrun::io {

// All columns in order, but for those that label the rows, as [rows, columns]. Without a dtype it is int64 if all
// cells are integers, else float64.
Tensor read_table(std::string_view content, const Field& field, const CsvOptions& options, const Fits& fits);

// The fields that the header names, each as [rows, columns]. One without a dtype is text if its first cell is.
NamedTensors read_table_fields(std::string_view content, const Fields& fields, const CsvOptions& options);

}  // namespace flatrun::io
