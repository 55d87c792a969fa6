// Telling what separates the cells of a table whose headings are not known.
#pragma once

#include <functional>

#include "flatrun/tensor.h"
#include "tools/io/csv/records.h"

namespace flatrun::io {

// Whether the model takes a table of this many rows and columns.
using Fits = std::function<bool(const Shape&)>;

// The one that gives the most rows of numbers. Throws if it may as well be part of the numbers, unless `fits` decides.
char guess_separator_of_numbers(const CsvText& csv, const Fits& fits);

// The one that the first line has most often.
char guess_separator_of_text(const CsvText& csv);

}  // namespace flatrun::io
