#include "tools/io/csv/rows.h"

#include <algorithm>

#include "graph/base/check.h"
#include "tools/io/csv/values.h"

namespace flatrun::io {
namespace {

class RowReader {
 public:
  RowReader(const TableLayout& layout, std::span<const ColumnGroup> groups, const CsvOptions& options)
      : layout_(layout), groups_(groups), marks_(layout.rows.separator(), options.decimal_mark) {
    for (const ColumnGroup& group : groups) values_.emplace_back(group.dtype);
    is_all_text_ = std::ranges::all_of(values_, &CsvValues::takes_text);
  }

  std::vector<Tensor> read() {
    const bool skips_comments = has_comments();
    CsvRecords records = layout_.rows;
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
    for (const CsvValues& values : values_) tensors.push_back(values.tensor(lines_));
    return tensors;
  }

 private:
  // Where rows start with text, that may start with '#'.
  bool has_comments() const {
    const auto starts_with_text = [&](const ColumnGroup& group) {
      return group.dtype == DType::kString && std::ranges::count(group.columns, 0) > 0;
    };
    const std::string_view start = layout_.first.cells[0].text;
    return (start.empty() || is_number(start)) && std::ranges::none_of(groups_, starts_with_text);
  }

  // A lone "" is how programs write an empty value. Some also quote each cell of an empty row.
  bool is_empty(const CsvRecord& row) const {
    const bool is_value = row.cells[0].quoted && (row.cells.size() == 1 || is_all_text_);
    return row.used() == 0 && !is_value;
  }

  // A line without separators can be a row only of a table that needs none.
  void note_gap(const CsvRecord& row) {
    if (gap_ == 0 && (row.cells.size() > 1 || layout_.end == 1)) gap_ = row.line;
  }

  void add(const CsvRecord& row) {
    require_intact(gap_ == 0, "line {} is empty, and may be a gap or a row of missing values; delete it, or write {}",
                   gap_, is_all_text_ ? R"("" for empty text)" : "nan for each");
    require_width(row);
    const std::string_view hint = lines_.empty() ? kSkipHint : "";
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      for (const std::size_t column : groups_[i].columns) values_[i].add(row, column, marks_, hint);
    }
    const CsvCell& label = row.cells[row.begin];
    ends_with_total_ = !lines_.empty() && !is_all_text_ && !label.quoted && is_total(label.text);
    lines_.push_back(row.line);
  }

  void require_width(const CsvRecord& row) const {
    const CsvRecord& model = layout_.header ? *layout_.header : layout_.first;
    const bool is_within = (row.used() == 0 || row.begin >= layout_.begin) && row.end <= layout_.end;
    require_intact(is_within && row.cells.size() >= layout_.end, "line {} has {} cells, and line {} has {}", row.line,
                   row.end - std::min(row.begin, layout_.begin), model.line, layout_.end - layout_.begin);
  }

  const TableLayout& layout_;
  std::span<const ColumnGroup> groups_;
  DecimalMarks marks_;
  std::vector<CsvValues> values_;  // by group
  bool is_all_text_ = false;
  std::vector<std::size_t> lines_;  // by row
  std::size_t gap_ = 0;             // the line of the first empty row, which is harmless if no data follows
  bool ends_with_total_ = false;
};

}  // namespace

std::vector<Tensor> read_rows(const TableLayout& layout, std::span<const ColumnGroup> groups,
                              const CsvOptions& options) {
  return RowReader(layout, groups, options).read();
}

}  // namespace flatrun::io
