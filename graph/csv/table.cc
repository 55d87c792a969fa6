#include "graph/csv/table.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/cast.h"
#include "graph/check.h"
#include "graph/csv/cell.h"
#include "graph/csv/records.h"
#include "graph/dtype.h"
#include "graph/utf8.h"

namespace flatrun::graph {
namespace {

constexpr std::string_view kSkipHint = "; if the data starts below it, use --csv-skip";

bool is_number(std::string_view cell) { return read_number(cell).has_value(); }

// The cells from the first to the last that is not empty. Spreadsheets pad every row to the widest.
struct Columns {
  explicit Columns(const std::vector<std::string_view>& cells) : end(cells.size()) {
    while (cells[begin].empty()) ++begin;
    while (cells[end - 1].empty()) --end;
  }

  std::size_t count() const { return end - begin; }

  std::size_t begin = 0;
  std::size_t end;
};

class TableReader {
 public:
  TableReader(CsvRecords records, char separator, const CsvOptions& options)
      : separator_(separator), options_(options) {
    bool has_row = records.next();
    for (; has_row && !options.skipped_lines && std::ranges::none_of(records.cells(), is_number);
         has_row = records.next()) {
      preamble_.push_back({records.line(), records.cells()});
    }
    require_intact(has_row, "it has no row of numbers{}",
                   preamble_.empty()
                       ? ""
                       : text(": line {} starts with '{:.40}'", preamble_.back().line, preamble_.back().cells[0]));
    const Columns columns(records.cells());
    columns_ = columns.count();
    add_row(records, columns);
    check_preamble(columns);
    while (records.next()) add_row(records, columns);
    check_marks();
    check_numbered_header();
  }

  Shape shape() const { return {std::ssize(lines_), static_cast<Int>(columns_)}; }
  bool has_header() const { return !preamble_.empty() && Columns(preamble_.back().cells).count() == columns_; }
  bool has_decimal_commas() const { return first_mark_ && first_mark_->mark == ','; }
  std::size_t first_line() const { return lines_[0]; }

  Tensor tensor() const {
    const bool as_integers = options_.dtype ? is_integer(*options_.dtype) : fractions_ == 0;
    const Tensor exact = !as_integers                       ? carried<double>()
                         : options_.dtype == DType::kUInt64 ? carried<std::uint64_t>()
                                                            : carried<Int>();
    require(options_.dtype != DType::kString, "a CSV file gives numbers, not strings; use JSON");
    Tensor converted = exact.to(options_.dtype.value_or(exact.dtype()));
    std::optional<std::size_t> changed = first_changed(exact, converted);
    if (!changed && fractions_ == 0 && !as_integers) changed = first_changed(carried<Int>(), converted);
    if (changed) refuse_value(*changed);
    return converted;
  }

 private:
  struct Row {
    std::size_t line;
    std::vector<std::string_view> cells;
  };

  // The first cell that has a decimal mark.
  struct Sighting {
    std::size_t line;
    std::string_view cell;
    char mark;
  };

  void add_row(const CsvRecords& records, Columns columns) {
    const std::size_t line = lines_.emplace_back(records.line());
    const std::vector<std::string_view>& cells = records.cells();
    const Columns used(cells);
    require_intact(used.begin >= columns.begin && used.end <= columns.end && cells.size() >= columns.end,
                   "line {} has {} cells, and line {} has {}", line, used.count(), first_line(), columns_);
    for (std::size_t column = columns.begin; column < columns.end; ++column) {
      require_intact(!cells[column].empty(), "line {}, column {}: the cell is empty; write nan for a missing value",
                     line, column + 1);
      const std::optional<CsvNumber> number = read_number(cells[column]);
      if (!number) {
        fail(ErrorKind::kInvalidFile, "line {}, column {}: '{:.40}' is not a number{}", line, column + 1, cells[column],
             lines_.size() == 1 && !options_.skipped_lines ? kSkipHint : "");
      }
      if (number->mark != 0) note_mark({line, cells[column], number->mark}, number->may_be_grouped);
      if (!number->is_integer) first_fraction_ = fractions_++ == 0 ? values_.size() : first_fraction_;
      values_.push_back(number->value);
    }
  }

  void note_mark(const Sighting& seen, bool may_be_grouped) {
    require_intact(
        options_.decimal_mark == 0 || seen.mark == options_.decimal_mark,
        "line {}: '{:.40}' does not have the decimal mark '{}'; save the numbers without thousands separators",
        seen.line, seen.cell, options_.decimal_mark);
    if (!first_mark_) first_mark_ = seen;
    require_intact(seen.mark == first_mark_->mark,
                   "line {} has '{:.40}' and line {} has '{:.40}'; save the numbers without thousands separators",
                   first_mark_->line, first_mark_->cell, seen.line, seen.cell);
    mark_is_decimal_ |= !may_be_grouped;
  }

  // Spreadsheets separate with semicolons where the comma is the decimal mark.
  void check_marks() const {
    if (!first_mark_ || mark_is_decimal_ || options_.decimal_mark != 0) return;
    require_intact(first_mark_->mark == (separator_ == ';' ? ',' : '.'),
                   "line {}: '{}' may have decimals or thousands; name the decimal mark with --csv-decimal",
                   first_mark_->line, first_mark_->cell);
  }

  void check_preamble(Columns columns) const {
    for (const auto& [line, cells] : preamble_) {
      const Columns used(cells);
      if (used.count() == 1 && columns_ > 1 && is_title(cells[used.begin]) && used.begin <= columns.begin) continue;
      for (const std::string_view cell : cells) {
        require_intact(is_heading(cell), "line {}: '{:.40}' is not a number{}", line, cell, kSkipHint);
      }
      if (line != preamble_.back().line) continue;
      require_intact(used.begin <= columns.begin,
                     "line {}: the first column has no heading, as if it numbers the rows; save the table without it",
                     line);
      require_intact(used.count() == columns_, "line {} has {} headings, and line {} has {} cells{}", line,
                     used.count(), first_line(), columns_, kSkipHint);
    }
  }

  // pandas heads unnamed columns with 0, 1, 2. It shows when all other cells are floats.
  void check_numbered_header() const {
    if (options_.skipped_lines || has_header() || fractions_ == 0) return;
    bool numbered = first_fraction_ == columns_ && fractions_ == values_.size() - columns_;
    for (std::size_t column = 0; numbered && column < columns_; ++column) numbered = values_[column] == column;
    require_intact(!numbered, "line {} may be data or the numbers of the columns; use --csv-skip {} or {}",
                   first_line(), first_line() - 1, first_line());
  }

  template <class T>
  Tensor carried() const {
    Tensor tensor(dtype_of<T>(), shape());
    for (std::size_t i = 0; T& value : tensor.values<T>()) {
      if constexpr (std::is_integral_v<T>) {
        const bool fits = values_[i] >= std::numeric_limits<T>::min() && values_[i] <= std::numeric_limits<T>::max();
        if (!fits || values_[i] != std::trunc(values_[i])) refuse_value(i);
      }
      value = static_cast<T>(values_[i++]);
    }
    return tensor;
  }

  [[noreturn]] void refuse_value(std::size_t index) const {
    fail(ErrorKind::kInvalidArgument, "line {}: {} cannot hold {:.20g}", lines_[index / columns_],
         options_.dtype.value_or(DType::kInt64), values_[index]);
  }

  char separator_;
  const CsvOptions& options_;
  std::vector<Row> preamble_;  // titles and headings
  std::size_t columns_ = 0;
  std::vector<std::size_t> lines_;  // by row
  std::vector<long double> values_;
  std::size_t fractions_ = 0;  // cells that are not written as integers
  std::size_t first_fraction_ = 0;
  std::optional<Sighting> first_mark_;
  bool mark_is_decimal_ = false;
};

// How many of the first rows have only numbers, and how many of those have several.
std::pair<int, int> score(CsvRecords records) try {
  constexpr int kRowsTried = 200;
  std::pair<int, int> rows;
  for (int tried = 0; tried < kRowsTried && records.next(); ++tried) {
    if (!std::ranges::all_of(records.cells(), [](auto cell) { return cell.empty() || is_number(cell); })) continue;
    ++rows.first;
    rows.second += records.cells().size() > 1 ? 1 : 0;
  }
  return rows;
} catch (const Error&) {
  return {};  // reading the table reports it
}

class Sheet {
 public:
  Sheet(std::string_view content, const CsvOptions& options) : options_(options), body_(content) {
    if (std::string_view rest = content; content.starts_with("sep=") && take_line(rest).size() == 5)
      separator_ = content[4];
    for (; line_ <= options.skipped_lines.value_or(separator_ == 0 ? 0 : 1) && !body_.empty(); ++line_)
      take_line(body_);
  }

  Tensor read() const {
    if (separator_ != 0) return table(separator_).tensor();
    char best = options_.decimal_mark == ',' ? ';' : ',';
    for (const char other : {';', '\t'}) best = score(records(other)) > score(records(best)) ? other : best;
    return best == ',' && options_.decimal_mark == 0 ? with_commas() : table(best).tensor();
  }

 private:
  CsvRecords records(char separator) const { return {body_, separator, line_}; }
  TableReader table(char separator) const { return {records(separator), separator, options_}; }

  std::optional<TableReader> try_table(char separator) const try { return table(separator); } catch (const Error&) {
    return std::nullopt;
  }

  // A single column has no separator to tell its decimal commas by. Its header or the model's shape may.
  Tensor with_commas() const {
    const std::optional<TableReader> column = try_table(';');
    if (!column || column->shape()[1] != 1 || !column->has_decimal_commas()) return table(',').tensor();
    const std::optional<TableReader> split = try_table(',');
    const auto fits = [&](const std::optional<TableReader>& reading) {
      return reading && options_.fits && options_.fits(reading->shape());
    };
    const bool names_two_columns = split && split->has_header() && split->shape()[1] == 2;
    if (fits(column) && !fits(split) && !names_two_columns) return column->tensor();
    if (!split) return table(',').tensor();
    require_intact(
        split->has_header() || (fits(split) && !fits(column)),
        "line {}: the comma may separate two cells or be a decimal mark; name the decimal mark with --csv-decimal",
        split->first_line());
    return split->tensor();
  }

  const CsvOptions& options_;
  std::string_view body_;
  std::size_t line_ = 1;
  char separator_ = 0;  // if Excel's "sep=" line gives it
};

}  // namespace

Tensor decode_csv(std::string_view content, const CsvOptions& options) {
  const std::string decoded = decode_text(content);
  require_intact(decoded.find('\0') == std::string::npos, "it is not a text file");
  return Sheet(decoded, options).read();
}

}  // namespace flatrun::graph
