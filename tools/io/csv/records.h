// Splitting CSV into records and cells, with no meaning attached.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace flatrun::io {

// Makes each line one cell.
inline constexpr char kNoSeparator = '\0';

struct CsvCell {
  // With the spaces that quotes protect, and each doubled quote as one.
  std::string string() const;

  std::string_view text;                   // without the quotes and the spaces around it
  std::optional<std::string_view> quoted;  // all that is between the quotes
};

struct CsvRecord {
  std::size_t used() const { return end - begin; }

  std::size_t line = 0;
  std::vector<CsvCell> cells;
  // From the first to the last cell that is not empty. Spreadsheets pad every row to the widest.
  std::size_t begin = 0;
  std::size_t end = 0;
};

// A place in a text, from which records are read one after another. A run of spaces is one separator.
class CsvRecords {
 public:
  // `line` is the number of the text's first line.
  CsvRecords(std::string_view content, char separator, std::size_t line)
      : rest_(content), separator_(separator), line_(line) {}

  // False at the end. Throws if a quote is not closed.
  bool next(CsvRecord& record);

  // The same, past comments and records whose cells are all empty.
  bool next_filled(CsvRecord& record);

  // If the next line starts with '#' and a space, as NumPy's comments do, takes it and gives what follows the '#'.
  std::optional<std::string_view> take_comment();

  CsvRecords separated_by(char other) const { return {rest_, other, line_}; }
  char separator() const { return separator_; }
  std::size_t line() const { return line_; }

 private:
  std::string_view rest_;
  char separator_;
  std::size_t line_;
};

// What the user says of a table. What is left unset is inferred.
struct CsvOptions {
  std::optional<std::size_t> skipped_lines;  // all that follows them is data
  std::optional<char> separator;
  char decimal_mark = 0;  // '.' or ','
};

// A file's text, cut where the options say that the data starts.
struct CsvText {
  CsvText(std::string_view content, const CsvOptions& given);

  CsvRecords records(char separator) const { return {body, separator, line}; }

  CsvOptions options;  // with the separator of Excel's "sep=" line
  std::string_view skipped;
  std::string_view body;
  std::size_t line = 1;  // the body's first
};

// Takes a line from the front of `content`. Lines end with LF, CR or both.
std::string_view take_line(std::string_view& content);

// Without the spaces and tabs at both ends.
std::string_view trimmed(std::string_view cell);

// As a cell, with each quote in it doubled.
std::string in_quotes(const std::string& content);

}  // namespace flatrun::io
