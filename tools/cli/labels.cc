#include "tools/cli/labels.h"

#include <map>

#include "graph/base/check.h"
#include "graph/base/file.h"
#include "tools/cli/file_extension.h"
#include "tools/io/csv/read_table.h"
#include "tools/io/csv/records.h"
#include "tools/io/encoding.h"
#include "tools/io/json/view.h"

namespace flatrun::cli {
namespace {

using Labels = std::vector<std::string>;

Labels from_json(const io::JsonView& json) {
  Labels labels;
  const auto add = [&](const io::JsonView& label) {
    require_intact(label.kind() == io::JsonView::Kind::kString, "label {} is {:.40}, which is not a string",
                   labels.size(), label.text());
    labels.push_back(label.string());
  };
  if (json.is_array()) json.for_each(1, add);
  const io::JsonView::Members members = json.members();
  const std::map<std::string, io::JsonView> by_number(members.begin(), members.end());
  for (std::size_t number = 0; number < by_number.size(); ++number) {
    const auto found = by_number.find(std::to_string(number));
    require_intact(found != by_number.end(), "the keys must be the numbers of the classes, and {} is missing", number);
    add(found->second);
  }
  return labels;
}

Labels from_numbered_rows(std::string_view content) {
  const Tensor table = io::read_table(content, {"labels", DType::kString}, {}, nullptr);
  require_intact(table.shape()[1] == 1, "expected one column of labels, found {}", table.shape()[1]);
  return {table.values<std::string>().begin(), table.values<std::string>().end()};
}

// A label may have commas, so a line is not split. A spreadsheet quotes such a label.
Labels from_lines(std::string_view content, bool has_quotes) {
  Labels labels;
  while (!content.empty()) {
    const std::size_t number = labels.size() + 1;
    const std::string_view line = io::trimmed(io::take_line(content));
    io::require_utf8(line, number);
    io::CsvRecord record;
    const bool is_cell = has_quotes && io::CsvRecords(line, io::kNoSeparator, number).next(record);
    labels.push_back(is_cell ? record.cells[0].string() : std::string(line));
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

}  // namespace

Labels load_labels(const std::string& path, const std::string& encoding) try {
  const std::string content = io::decode_text(graph::as_text(graph::FileContent(path).bytes()), encoding);
  const std::string extension = extension_of(path);
  const bool is_csv = extension == ".csv";
  const bool numbers_rows = is_csv && (content.starts_with(',') || content.starts_with(R"("",)"));
  const Labels labels = extension == ".json" ? from_json(io::parse_json(content))
                        : numbers_rows       ? from_numbered_rows(content)
                                             : from_lines(content, is_csv);
  require_intact(!labels.empty(), "it has no label");
  return labels;
} catch (...) {
  rethrow_in_file(path);
}

}  // namespace flatrun::cli
