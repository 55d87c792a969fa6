// CSV as text: lines, quotes and separators, with no meaning attached.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace flatrun::graph {

// Reads the records of a text one after another, leaving out those whose cells are all empty.
class CsvRecords {
 public:
  // `line` is the number of the text's first line.
  CsvRecords(std::string_view content, char separator, std::size_t line)
      : rest_(content), separator_(separator), next_line_(line) {}

  // False at the end. Throws if a quote is not closed.
  bool next();

  // Without the quotes and the spaces around them.
  const std::vector<std::string_view>& cells() const { return cells_; }
  std::size_t line() const { return line_; }

 private:
  std::string_view take_cell();
  std::optional<std::string_view> take_quoted();

  std::string_view rest_;
  char separator_;
  std::size_t next_line_;
  std::size_t line_ = 0;
  std::vector<std::string_view> cells_;
};

// Takes a line from the front of `content`. Lines end with LF, CR or both.
std::string_view take_line(std::string_view& content);

}  // namespace flatrun::graph
