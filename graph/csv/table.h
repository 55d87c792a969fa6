// A table of numbers, as spreadsheets save one. What could be read in two ways is refused.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include "flatrun/tensor.h"

namespace flatrun::graph {

struct CsvOptions {
  std::optional<std::size_t> skipped_lines;  // if set, all that follows them is data
  char decimal_mark = 0;                     // '.' or ','; 0 to infer it
  std::optional<DType> dtype;                // default: int64 if all cells are integers, else float64
  // Decides whether "1,5" on every line is one column or two.
  std::function<bool(const Shape&)> fits;
};

// [rows, columns]. Errors name the line.
Tensor decode_csv(std::string_view content, const CsvOptions& options = {});

}  // namespace flatrun::graph
