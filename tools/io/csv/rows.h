#pragma once

#include <span>
#include <vector>

#include "flatrun/tensor.h"
#include "tools/io/csv/layout.h"

namespace flatrun::io {

// [rows, columns] for each group. It leaves out no line that may be a row, since that would shift all later results.
std::vector<Tensor> read_rows(const TableLayout& layout, std::span<const ColumnGroup> groups,
                              const CsvOptions& options);

}  // namespace flatrun::io
