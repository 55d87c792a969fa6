// A table in JSON, as pandas writes one.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "flatrun/tensor.h"
#include "tools/io/json/view.h"

namespace flatrun::io {

// Whether an object follows that of the first line or, in a file that is named so, it is anything but an array of them.
bool is_json_lines(std::string_view content, bool named_so);

// One array of the values of all lines, each still on its line.
std::string join_json_lines(std::string_view content);

// The text must outlive it.
class JsonFrame {
 public:
  using IsHeading = std::function<bool(const std::string&)>;

  // Nothing unless it has one of the orientations `records`, `columns`, `index` and `split`. Without `is_heading`
  // it throws if rows cannot be told from columns.
  static std::optional<JsonFrame> find(const JsonView& json, const IsHeading& is_heading = nullptr);

  const std::vector<std::string>& headings() const { return headings_; }

  // [rows] of one column or [rows, columns] of several, followed by the axes of cells that are arrays.
  Tensor read(std::span<const std::size_t> columns, std::optional<DType> dtype) const;

 private:
  void add_record(const JsonView& record);
  void add_columns(const JsonView::Members& columns);
  void add_split(const JsonView& names, const JsonView& rows);
  std::vector<std::string_view>& column(const std::string& heading);

  std::vector<std::string> headings_;
  std::unordered_map<std::string, std::size_t> positions_;
  std::vector<std::vector<std::string_view>> columns_;  // the cells as written, up to the first row that lacks one
  std::size_t rows_ = 0;
};

}  // namespace flatrun::io
