#include "tools/io/csv/named_columns.h"

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>
#include <clocale>
#include <cwctype>
#include <functional>
#include <tuple>
#include <utility>

#include "graph/base/check.h"
#include "graph/base/spelling.h"
#include "tools/io/csv/cell.h"

namespace flatrun::io {
namespace {

std::wstring lower_case(const std::string& name) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const usual = uselocale(utf8);
  std::wstring letters = boost::nowide::utf::convert_string<wchar_t>(name);
  for (wchar_t& letter : letters) letter = static_cast<wchar_t>(std::towlower(letter));
  uselocale(usual);
  return letters;
}

[[noreturn]] void refuse_missing(const Field& field, std::span<const std::string> headings) {
  constexpr std::size_t kMostListed = 12;
  graph::Speller speller(field.name);
  std::string listed;
  for (std::size_t column = 0; column < headings.size(); ++column) {
    speller.consider(headings[column]);
    if (column < kMostListed) listed += text("{}'{:.40}'", column == 0 ? "" : ", ", headings[column]);
  }
  fail(ErrorKind::kInvalidFile,
       "no column is headed '{0}' (found {1}{2}); --input {0}=FILE takes all columns in order{3}", field.name, listed,
       headings.size() > kMostListed ? ", ..." : "", speller.suggestion());
}

struct Candidate {
  // Spaces are common within headings, so they separate only if that finds more.
  auto rank() const { return std::tuple(matches, rows.separator() != ' ', header.cells.size()); }

  CsvRecord header;
  CsvRecords rows;
  std::size_t matches = 0;
  bool is_comment = false;
};

// Of equally good lines, the last comment or else the first row.
std::optional<Candidate> best_line(CsvRecords records, const Fields& fields) {
  constexpr int kLinesTried = 200;
  std::optional<Candidate> best;
  const auto consider = [&](const CsvRecord& record, bool is_comment) {
    const auto is_field = [&](const std::string& heading) { return fields.has(heading); };
    const std::size_t matches = std::ranges::count_if(headings_of(record), is_field);
    const bool is_better = !best || matches > best->matches ||
                           (matches == best->matches && best->is_comment && (is_comment || !has_number(record)));
    if (is_better && record.used() > 0) best = Candidate{record, records, matches, is_comment};
    return is_better;
  };
  try {
    CsvRecord record;
    for (int tried = 0; tried < kLinesTried; ++tried) {
      CsvRecords as_row = records;
      if (const std::optional<std::string_view> comment = records.take_comment()) {
        if (CsvRecords(*comment, records.separator(), as_row.line()).next(record)) consider(record, true);
        // A heading may start so too, as "# of rooms" does.
        if (as_row.next(record) && fields.has(record.cells[0].text)) consider(record, true);
      } else if (!records.next(record) ||
                 (!consider(record, false) && best && best->matches > 0 && has_number(record))) {
        break;
      }
    }
  } catch (const Error&) {
    return best;  // reading the rows reports it
  }
  return best;
}

}  // namespace

Fields::Fields(std::vector<Field> fields, OtherColumns others) : fields_(std::move(fields)), others_(others) {
  for (std::size_t i = 0; i < fields_.size(); ++i) by_lower_case_.emplace(lower_case(fields_[i].name), i);
}

std::vector<Fields::Match> Fields::matches(std::string_view heading) const {
  const auto named = [this](std::string_view name, std::optional<std::size_t> index) {
    std::vector<Match> found;
    for (auto [entry, end] = by_lower_case_.equal_range(lower_case(std::string(name))); entry != end; ++entry) {
      if (fields_[entry->second].name == name) return std::vector<Match>{{entry->second, index, true}};
      found.push_back({entry->second, index, false});
    }
    return found;
  };
  std::vector<Match> whole = named(heading, std::nullopt);
  const std::optional<IndexedHeading> part = read_indexed_heading(heading);
  return whole.empty() && part ? named(part->name, part->index) : whole;
}

ColumnGroup Fields::group(const Field& field, std::vector<Match> found, std::span<const std::string> headings) {
  if (std::ranges::any_of(found, &Match::is_exact)) std::erase_if(found, std::not_fn(&Match::is_exact));
  std::ranges::stable_sort(found, {}, &Match::index);
  for (std::size_t i = 1; i < found.size(); ++i) {
    const Match& before = found[i - 1];
    require_intact(before.index && before.index != found[i].index,
                   "'{:.80}' may be column {}, '{:.80}', or column {}, '{:.80}'; rename one", field.name,
                   before.column + 1, headings[before.column], found[i].column + 1, headings[found[i].column]);
  }
  ColumnGroup result{field.name, field.dtype};
  for (const Match& match : found) {
    const std::size_t next = result.columns.size();
    require_intact(match.index.value_or(0) == next, "no column is headed '{}[{}]'", field.name, next);
    result.columns.push_back(match.column);
  }
  return result;
}

std::vector<ColumnGroup> Fields::columns(std::span<const std::string> headings) const {
  std::vector<std::vector<Match>> by_field(fields_.size());
  for (std::size_t column = 0; column < headings.size(); ++column) {
    const std::vector<Match> found = matches(headings[column]);
    require_intact(!found.empty() || others_ == OtherColumns::kIgnored || heads_row_labels(headings[column]),
                   "column {}: the model has no tensor named '{:.40}'", column + 1, headings[column]);
    for (Match match : found) {
      match.column = column;
      by_field[match.field].push_back(match);
    }
  }
  std::vector<ColumnGroup> groups;
  std::unordered_map<std::size_t, std::string_view> owners;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (by_field[i].empty() && fields_[i].is_required) refuse_missing(fields_[i], headings);
    if (by_field[i].empty()) continue;
    for (const std::size_t column : groups.emplace_back(group(fields_[i], by_field[i], headings)).columns) {
      const auto [owner, is_new] = owners.emplace(column, fields_[i].name);
      require_intact(is_new, "the heading '{:.80}' may mean '{:.80}' or '{:.80}'; spell it as one of them",
                     headings[column], owner->second, fields_[i].name);
    }
  }
  require_intact(!groups.empty(), "no heading is the name of a tensor that the model needs");
  return groups;
}

Header find_header(const CsvText& csv, const Fields& fields) {
  const bool skips = csv.options.skipped_lines.has_value();
  std::optional<Candidate> best;
  for (const char usual : {',', ';', '\t', '|', ' '}) {
    const char separator = csv.options.separator.value_or(usual);
    std::optional<Candidate> found =
        best_line(skips ? CsvRecords(csv.skipped, separator, 1) : csv.records(separator), fields);
    if (found && (!best || found->rank() > best->rank())) best = std::move(found);
  }
  if (!best) fail(ErrorKind::kInvalidFile, "it has no header{}", skips ? " in the lines that --csv-skip skips" : "");
  const bool is_one_column = best->header.cells.size() == 1 && !csv.options.separator;
  const char separator = is_one_column ? kNoSeparator : best->rows.separator();
  return {best->header, skips ? csv.records(separator) : best->rows.separated_by(separator)};
}

}  // namespace flatrun::io
