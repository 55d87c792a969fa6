// From cells to the elements of a tensor.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "flatrun/tensor.h"
#include "tools/io/csv/cell.h"
#include "tools/io/csv/records.h"

namespace flatrun::io {

// Sees that all numbers of a table have one decimal mark, and that it does not set off thousands.
class DecimalMarks {
 public:
  // `given` is 0 unless the user has named the mark.
  DecimalMarks(char separator, char given) : separator_(separator), given_(given) {}

  void note(std::size_t line, const CsvCell& cell, const CsvNumber& number);
  void require_certain() const;

 private:
  struct Sighting {
    std::size_t line;
    std::string_view cell;
    char mark;
  };

  char separator_;
  char given_;
  std::optional<Sighting> first_;
  bool is_certain_ = false;
};

class CsvValues {
 public:
  // Without a dtype it gives int64 if all cells are written as integers, else float64.
  explicit CsvValues(std::optional<DType> dtype) : dtype_(dtype) {}

  bool takes_text() const { return dtype_ == DType::kString; }

  // `hint` ends the message if the cell is not a number.
  void add(const CsvRecord& row, std::size_t column, DecimalMarks& marks, std::string_view hint);

  // [rows, columns], given the line of each row. Throws if the dtype cannot hold a value.
  Tensor tensor(std::span<const std::size_t> lines) const;

 private:
  template <class T>
  Tensor carried(std::span<const std::size_t> lines) const;
  [[noreturn]] void refuse_value(std::size_t index, std::span<const std::size_t> lines) const;

  std::optional<DType> dtype_;
  std::vector<std::string> strings_;
  std::vector<long double> numbers_;
  bool has_fractions_ = false;  // cells that are not written as integers
};

}  // namespace flatrun::io
