#include "tools/io/csv/values.h"

#include <cmath>
#include <limits>

#include "graph/base/check.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "tools/io/encoding.h"

namespace flatrun::io {

void DecimalMarks::note(std::size_t line, const CsvCell& cell, const CsvNumber& number) {
  require_intact(given_ == 0 || number.mark == given_,
                 "line {}: '{:.40}' does not have the decimal mark '{}'; save the numbers without thousands separators",
                 line, cell.text, given_);
  if (!first_) first_ = {line, cell.text, number.mark};
  require_intact(number.mark == first_->mark,
                 "line {} has '{:.40}' and line {} has '{:.40}'; save the numbers without thousands separators",
                 first_->line, first_->cell, line, cell.text);
  // Spreadsheets separate with semicolons where the comma is the decimal mark, and elsewhere they quote a comma.
  const bool is_usual =
      number.mark == '.' ? separator_ != ';' : separator_ == ';' || (separator_ == kNoSeparator && !cell.quoted);
  is_certain_ |= given_ != 0 || is_usual || !number.may_be_grouped;
}

void DecimalMarks::require_certain() const {
  if (!first_ || is_certain_) return;
  fail(ErrorKind::kInvalidFile,
       "line {}: '{}' may have decimals or thousands; name the decimal mark with --csv-decimal", first_->line,
       first_->cell);
}

void CsvValues::add(const CsvRecord& row, std::size_t column, DecimalMarks& marks, std::string_view hint) {
  const CsvCell& cell = row.cells[column];
  if (takes_text()) {
    require_utf8(cell.text, row.line);
    return strings_.push_back(unguarded(cell.string()));
  }
  require_intact(!cell.text.empty(), "line {}, column {}: the cell is empty; write nan for a missing value", row.line,
                 column + 1);
  const std::optional<CsvNumber> number = read_number(cell.text);
  if (!number) {
    fail(ErrorKind::kInvalidFile, "line {}, column {}: '{:.40}' is not a number{}", row.line, column + 1, cell.text,
         is_grouped_number(cell.text) ? "; save the numbers without thousands separators" : hint);
  }
  if (number->mark != 0) marks.note(row.line, cell, *number);
  has_fractions_ |= !number->is_integer;
  numbers_.push_back(number->value);
}

template <class T>
Tensor CsvValues::carried(std::span<const std::size_t> lines) const {
  Tensor wide(dtype_of<T>(), {std::ssize(lines), std::ssize(numbers_) / std::ssize(lines)});
  for (std::size_t i = 0; T& value : wide.values<T>()) {
    if constexpr (std::is_integral_v<T>) {
      const bool fits = numbers_[i] >= std::numeric_limits<T>::min() && numbers_[i] <= std::numeric_limits<T>::max();
      if (!fits || numbers_[i] != std::trunc(numbers_[i])) refuse_value(i, lines);
    }
    value = static_cast<T>(numbers_[i++]);
  }
  return wide;
}

Tensor CsvValues::tensor(std::span<const std::size_t> lines) const {
  if (takes_text()) return Tensor::of({std::ssize(lines), std::ssize(strings_) / std::ssize(lines)}, strings_);
  const bool as_integers = dtype_ ? is_integer(*dtype_) : !has_fractions_;
  const Tensor exact = !as_integers               ? carried<double>(lines)
                       : dtype_ == DType::kUInt64 ? carried<std::uint64_t>(lines)
                                                  : carried<Int>(lines);
  Tensor converted = exact.to(dtype_.value_or(exact.dtype()));
  std::optional<std::size_t> changed = first_changed(exact, converted);
  if (!changed && !has_fractions_ && !as_integers) changed = first_changed(carried<Int>(lines), converted);
  if (changed) refuse_value(*changed, lines);
  return converted;
}

void CsvValues::refuse_value(std::size_t index, std::span<const std::size_t> lines) const {
  fail(ErrorKind::kInvalidArgument, "line {}: {} cannot hold {:.20g}", lines[index / (numbers_.size() / lines.size())],
       dtype_.value_or(DType::kInt64), numbers_[index]);
}

}  // namespace flatrun::io
