// Finding tensors in a table by their names: which line is the header, and which columns belong to which tensor.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "flatrun/tensor.h"
#include "tools/io/csv/records.h"

namespace flatrun::io {

// A tensor that a table may hold: in the column headed NAME, or in those headed NAME[0], NAME[1] and so on.
struct Field {
  std::string name;
  std::optional<DType> dtype;
  bool is_required = false;
};

struct ColumnGroup {
  std::string name;
  std::optional<DType> dtype;
  std::vector<std::size_t> columns;
};

// Letter case counts only where it tells headings or names apart.
class Fields {
 public:
  enum class OtherColumns : bool { kIgnored, kRefused };

  Fields(std::vector<Field> fields, OtherColumns others);

  bool has(std::string_view heading) const { return !matches(heading).empty(); }

  // Those of each field that has any. Throws if a required one has none, or if a heading could be meant in two ways.
  std::vector<ColumnGroup> columns(std::span<const std::string> headings) const;

 private:
  struct Match {
    std::size_t field;
    std::optional<std::size_t> index;
    bool is_exact;
    std::size_t column = 0;
  };

  std::vector<Match> matches(std::string_view heading) const;
  static ColumnGroup group(const Field& field, std::vector<Match> found, std::span<const std::string> headings);

  std::vector<Field> fields_;
  OtherColumns others_;
  std::unordered_multimap<std::wstring, std::size_t> by_lower_case_;
};

struct Header {
  CsvRecord record;
  CsvRecords rows;  // where the data starts
};

// The line that names the most fields, with the separator that makes it so.
Header find_header(const CsvText& csv, const Fields& fields);

}  // namespace flatrun::io
