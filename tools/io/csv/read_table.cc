#include "tools/io/csv/read_table.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "graph/base/check.h"
#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"
#include "tools/io/csv/cell.h"
#include "tools/io/csv/find_table.h"
#include "tools/io/encoding.h"

namespace flatrun::io {
namespace {

using Lines = std::span<const std::size_t>;  // of each row

// Sees that all numbers of a table have one decimal mark, and that it does not set off thousands.
struct DecimalMarks {
  void note(std::size_t line, const CsvCell& cell, const CsvNumber& number) {
    require_intact(
        given == 0 || number.mark == given,
        "line {}: '{:.40}' does not have the decimal mark '{}'; save the numbers without thousands separators", line,
        cell.text, given);
    if (first_mark == 0) std::tie(first_line, first_cell, first_mark) = std::tie(line, cell.text, number.mark);
    require_intact(number.mark == first_mark,
                   "line {} has '{:.40}' and line {} has '{:.40}'; save the numbers without thousands separators",
                   first_line, first_cell, line, cell.text);
    // Spreadsheets separate with semicolons where the comma is the decimal mark, and elsewhere they quote a comma.
    const bool is_usual =
        number.mark == '.' ? separator != ';' : separator == ';' || (separator == kNoSeparator && !cell.quoted);
    is_certain |= given != 0 || is_usual || !number.may_be_grouped;
  }

  void require_certain() const {
    require_intact(first_mark == 0 || is_certain,
                   "line {}: '{}' may have decimals or thousands; name the decimal mark with --csv-decimal", first_line,
                   first_cell);
  }

  char separator;
  char given;  // 0 unless the user has named the mark
  char first_mark = 0;
  std::size_t first_line = 0;
  std::string_view first_cell;
  bool is_certain = false;
};

// The cells of one tensor. Without a dtype it is int64 if all are written as integers, else float64.
struct Elements {
  bool takes_text() const { return dtype == DType::kString; }

  // `hint` ends the message if the cell is not a number.
  void add(const CsvRecord& row, std::size_t column, DecimalMarks& marks, std::string_view hint) {
    const CsvCell& cell = row.cells[column];
    if (takes_text()) {
      require_utf8(cell.text, row.line);
      return strings.push_back(unguarded(cell.string()));
    }
    require_intact(!cell.text.empty(), "line {}, column {}: the cell is empty; write nan for a missing value", row.line,
                   column + 1);
    const std::optional<CsvNumber> number = read_number(cell.text);
    if (!number) {
      fail(ErrorKind::kInvalidFile, "line {}, column {}: '{:.40}' is not a number{}", row.line, column + 1, cell.text,
           is_grouped_number(cell.text) ? "; save the numbers without thousands separators" : hint);
    }
    if (number->mark != 0) marks.note(row.line, cell, *number);
    has_fractions |= !number->is_integer;
    numbers.push_back(number->value);
  }

  template <class T>
  Tensor exactly_as(Lines lines) const {
    Tensor wide(dtype_of<T>(), {std::ssize(lines), std::ssize(numbers) / std::ssize(lines)});
    for (std::size_t i = 0; T& value : wide.values<T>()) {
      if constexpr (std::is_integral_v<T>) {
        const bool fits = numbers[i] >= std::numeric_limits<T>::min() && numbers[i] <= std::numeric_limits<T>::max();
        if (!fits || numbers[i] != std::trunc(numbers[i])) refuse_value(i, lines);
      }
      value = static_cast<T>(numbers[i++]);
    }
    return wide;
  }

  // [rows, columns]. Throws if the dtype cannot hold a value.
  Tensor tensor(Lines lines) const {
    if (takes_text()) return Tensor::of({std::ssize(lines), std::ssize(strings) / std::ssize(lines)}, strings);
    const bool as_integers = dtype ? is_integer(*dtype) : !has_fractions;
    const Tensor exact = !as_integers              ? exactly_as<double>(lines)
                         : dtype == DType::kUInt64 ? exactly_as<std::uint64_t>(lines)
                                                   : exactly_as<Int>(lines);
    Tensor converted = exact.to(dtype.value_or(exact.dtype()));
    std::optional<std::size_t> changed = first_changed(exact, converted);
    if (!changed && !has_fractions && !as_integers) changed = first_changed(exactly_as<Int>(lines), converted);
    if (changed) refuse_value(*changed, lines);
    return converted;
  }

  [[noreturn]] void refuse_value(std::size_t index, Lines lines) const {
    fail(ErrorKind::kInvalidArgument, "line {}: {} cannot hold {:.20g}", lines[index / (numbers.size() / lines.size())],
         dtype.value_or(DType::kInt64), numbers[index]);
  }

  std::optional<DType> dtype;
  std::vector<std::string> strings;
  std::vector<long double> numbers;
  bool has_fractions = false;  // cells that are not written as integers
};

// Gives [rows, columns] for each group. It leaves out no line that may be a row, which would shift all later results.
class RowReader {
 public:
  RowReader(const Table& table, std::span<const ColumnGroup> groups, const CsvOptions& options)
      : table_(table), groups_(groups), marks_{table.rows.separator(), options.decimal_mark} {
    for (const ColumnGroup& group : groups) elements_.push_back({group.dtype});
    is_all_text_ = std::ranges::all_of(elements_, &Elements::takes_text);
  }

  std::vector<Tensor> read() {
    const bool skips_comments = has_comments();
    CsvRecords records = table_.rows;
    CsvRecord row;
    while (true) {
      if (skips_comments && records.take_comment()) continue;
      if (!records.next(row)) break;
      if (is_empty(row)) {
        note_gap(row);
      } else {
        add(row);
      }
    }
    require_intact(!lines_.empty(), "it has no row of data");
    require_intact(!ends_with_total_, "line {} looks like a row of totals; delete it, or quote its label if it is data",
                   lines_.back());
    marks_.require_certain();
    std::vector<Tensor> tensors;
    for (const Elements& elements : elements_) tensors.push_back(elements.tensor(lines_));
    return tensors;
  }

 private:
  // Where rows start with text, that may start with '#'.
  bool has_comments() const {
    const auto starts_with_text = [&](const ColumnGroup& group) {
      return group.dtype == DType::kString && std::ranges::count(group.columns, 0) > 0;
    };
    const std::string_view start = table_.first.cells[0].text;
    return (start.empty() || is_number(start)) && std::ranges::none_of(groups_, starts_with_text);
  }

  // A lone "" is how programs write an empty value. Some also quote each cell of an empty row.
  bool is_empty(const CsvRecord& row) const {
    const bool is_value = row.cells[0].quoted && (row.cells.size() == 1 || is_all_text_);
    return row.used() == 0 && !is_value;
  }

  // A line without separators can be a row only of a table that needs none.
  void note_gap(const CsvRecord& row) {
    if (gap_ == 0 && (row.cells.size() > 1 || table_.end == 1)) gap_ = row.line;
  }

  void add(const CsvRecord& row) {
    require_intact(gap_ == 0, "line {} is empty, and may be a gap or a row of missing values; delete it, or write {}",
                   gap_, is_all_text_ ? R"("" for empty text)" : "nan for each");
    require_width(row);
    const std::string_view hint = lines_.empty() ? kSkipHint : "";
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      for (const std::size_t column : groups_[i].columns) elements_[i].add(row, column, marks_, hint);
    }
    const CsvCell& label = row.cells[row.begin];
    ends_with_total_ = !lines_.empty() && !is_all_text_ && !label.quoted && is_total(label.text);
    lines_.push_back(row.line);
  }

  void require_width(const CsvRecord& row) const {
    const CsvRecord& model = table_.header ? *table_.header : table_.first;
    const bool is_within = (row.used() == 0 || row.begin >= table_.begin) && row.end <= table_.end;
    require_intact(is_within && row.cells.size() >= table_.end, "line {} has {} cells, and line {} has {}", row.line,
                   row.end - std::min(row.begin, table_.begin), model.line, table_.end - table_.begin);
  }

  const Table& table_;
  std::span<const ColumnGroup> groups_;
  DecimalMarks marks_;
  std::vector<Elements> elements_;  // by group
  bool is_all_text_ = false;
  std::vector<std::size_t> lines_;  // by row
  std::size_t gap_ = 0;             // the line of the first empty row, which is harmless if no data follows
  bool ends_with_total_ = false;
};

}  // namespace

Tensor read_table(std::string_view content, const Field& field, const CsvOptions& options, const Fits& fits) {
  const CsvText csv(content, options);
  const bool is_text = field.dtype == DType::kString;
  const Table table = is_text ? find_table_of_text(csv, guess_separator_of_text(csv), field.name)
                              : find_table_of_numbers(csv, guess_separator_of_numbers(csv, fits));
  ColumnGroup all{field.name, field.dtype, std::vector<std::size_t>(table.end - table.begin - table.row_labels)};
  std::iota(all.columns.begin(), all.columns.end(), table.begin + table.row_labels);
  Tensor tensor = RowReader(table, {&all, 1}, options).read()[0];
  if (!is_text && !options.skipped_lines) require_certain_header(table);
  return tensor;
}

NamedTensors read_table_fields(std::string_view content, const Fields& fields, const CsvOptions& options) {
  const Table table = find_table_of_fields(CsvText(content, options), fields);
  const CsvRecord header = table.header.value_or(CsvRecord());
  std::vector<ColumnGroup> groups;
  try {
    groups = fields.columns(std::span<const std::string>(headings_of(header)).first(header.end));
  } catch (...) {
    rethrow_in(text("line {}", header.line));
  }
  for (ColumnGroup& group : groups) {
    const std::string_view first = group.columns[0] < table.first.end ? table.first.cells[group.columns[0]].text : "";
    if (!group.dtype && !first.empty() && !is_number(first)) group.dtype = DType::kString;
  }
  NamedTensors tensors;
  for (std::size_t i = 0; const Tensor& tensor : RowReader(table, groups, options).read())
    tensors[groups[i++].name] = tensor;
  return tensors;
}

}  // namespace flatrun::io
