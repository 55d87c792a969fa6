#include "tools/io/json/frame.h"

#include <algorithm>
#include <ranges>

#include "graph/base/check.h"
#include "tools/io/json/tensor.h"

namespace flatrun::io {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

bool is_row_number(const std::string& key) { return key.find_first_not_of("0123456789") == std::string::npos; }

// Objects in an object are the rows of `index` or the columns of `columns`. Only their keys can tell.
bool has_rows_outside(const JsonView::Members& outer, const JsonFrame::IsHeading& is_heading) {
  const JsonView::Members inner = outer[0].second.members();
  if (is_heading) {
    return std::ranges::none_of(outer | std::views::keys, is_heading) &&
           std::ranges::any_of(inner | std::views::keys, is_heading);
  }
  require_intact(std::ranges::all_of(inner | std::views::keys, is_row_number),
                 "'{:.40}' may be a row or a column; save the table with orient='records'", outer[0].first);
  return false;
}

// An object with "data" is a tensor. A long column need not be parsed to see that it has no such key.
bool is_row_or_column(const JsonView& json) {
  const std::string_view written = json.text();
  const bool may_have_data =
      written.find("data") != std::string_view::npos || written.find('\\') != std::string_view::npos;
  return json.is_object() && !(may_have_data && find_member(json.members(), "data"));
}

bool opens_records(std::string_view content) {
  const std::size_t start = content.find_first_not_of(kSpace);
  if (start == std::string_view::npos || content[start] != '[') return false;
  const std::size_t next = content.find_first_not_of(kSpace, start + 1);
  return next != std::string_view::npos && content[next] == '{';
}

}  // namespace

bool is_json_lines(std::string_view content, bool named_so) {
  if (named_so) return !opens_records(content);
  const std::size_t next = content.find_first_not_of(kSpace, content.find('\n', content.find_first_not_of(kSpace)));
  return next != std::string_view::npos && content[next] == '{' &&
         content[content.find_last_not_of(kSpace, next - 1)] == '}';
}

std::string join_json_lines(std::string_view content) {
  std::string array = "[";
  for (std::size_t start = 0; start < content.size();) {
    const std::size_t end = std::min(content.find_first_of("\r\n", start), content.size());
    const std::size_t next = std::min(content.find_first_not_of(kSpace, end), content.size());
    array += content.substr(start, end - start);
    if (next < content.size() && content.find_first_not_of(kSpace, start) < end) array += ',';
    array += content.substr(end, next - end);
    start = next;
  }
  return array + ']';
}

std::optional<JsonFrame> JsonFrame::find(const JsonView& json, const IsHeading& is_heading) {
  JsonFrame frame;
  const JsonView::Members members = json.members();
  const std::optional<JsonView> names = find_member(members, "columns");
  const std::optional<JsonView> rows = find_member(members, "data");
  if (json.is_array()) {
    if (!json.is_array_of(JsonView::Kind::kObject)) return std::nullopt;
    json.for_each(1, [&](const JsonView& record) { frame.add_record(record); });
  } else if (names && rows && names->is_array() && rows->is_array()) {
    frame.add_split(*names, *rows);
  } else if (members.empty() || !std::ranges::all_of(members | std::views::values, is_row_or_column)) {
    return std::nullopt;
  } else if (has_rows_outside(members, is_heading)) {
    for (const JsonView& record : members | std::views::values) frame.add_record(record);
  } else {
    frame.add_columns(members);
  }
  return frame;
}

std::vector<std::string_view>& JsonFrame::column(const std::string& heading) {
  const auto [position, is_new] = positions_.try_emplace(heading, columns_.size());
  if (is_new) {
    headings_.push_back(heading);
    columns_.emplace_back();
  }
  return columns_[position->second];
}

void JsonFrame::add_record(const JsonView& record) {
  require_intact(record.is_object(), "row {} is {:.40}, which is not an object", rows_ + 1, record.text());
  for (const auto& [heading, value] : record.members()) {
    if (std::vector<std::string_view>& cells = column(heading); cells.size() == rows_) cells.push_back(value.text());
  }
  ++rows_;
}

void JsonFrame::add_columns(const JsonView::Members& columns) {
  std::vector<std::string> labels;  // of the rows
  for (const auto& [heading, object] : columns) {
    const JsonView::Members cells = object.members();
    if (columns_.empty()) std::ranges::copy(cells | std::views::keys, std::back_inserter(labels));
    require_intact(std::ranges::equal(cells | std::views::keys, labels),
                   "'{:.40}' and '{:.40}' do not have the same rows in the same order", columns[0].first, heading);
    std::ranges::transform(cells | std::views::values, std::back_inserter(column(heading)), &JsonView::text);
  }
  rows_ = labels.size();
}

void JsonFrame::add_split(const JsonView& names, const JsonView& rows) {
  names.for_each(1, [&](const JsonView& name) {
    headings_.push_back(name.kind() == JsonView::Kind::kString ? name.string() : std::string(name.text()));
  });
  columns_.resize(headings_.size());
  rows.for_each(1, [&](const JsonView& row) {
    ++rows_;
    require_intact(row.is_array() && row.size() == columns_.size(), "row {} is not an array of {} cells", rows_,
                   columns_.size());
  });
  std::size_t count = 0;
  rows.for_each(2, [&](const JsonView& cell) { columns_[count++ % columns_.size()].push_back(cell.text()); });
}

Tensor JsonFrame::read(std::span<const std::size_t> columns, std::optional<DType> dtype) const {
  const bool is_wide = columns.size() != 1;
  std::string array = "[";
  for (std::size_t row = 0; row < rows_; ++row) {
    array.append(row == 0 ? "" : ",").append(is_wide ? "[" : "");
    for (const std::size_t column : columns) {
      require_intact(row < columns_[column].size(), "row {} has no '{:.40}'", row + 1, headings_[column]);
      const std::string_view cell = columns_[column][row];
      require_intact(cell != "null", "row {}: '{:.40}' is null; write NaN for a missing number", row + 1,
                     headings_[column]);
      array.append(column == columns[0] ? "" : ",").append(cell);
    }
    array += is_wide ? "]" : "";
  }
  array += ']';
  try {
    return read_json_tensor(parse_json(array), dtype);
  } catch (...) {
    rethrow_in(is_wide ? "the rows" : text("'{:.40}'", headings_[columns[0]]));
  }
}

}  // namespace flatrun::io
