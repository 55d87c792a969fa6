#include "ops/expr/strings.h"

#include <algorithm>
#include <locale>
#include <set>

#include "graph/base/fork.h"
#include "graph/base/interruption.h"
#include "ops/onnx/operands.h"

namespace flatrun::ops::onnx {
namespace {

Value string_concat(const Call& op) {
  const Shape shape = broadcast_shapes(op.input(0).shape(), op.input(1).shape());
  Strings joined = read_strings(broadcast_to(op.input(0), shape));
  for (std::size_t i = 0; const std::string& end : read_strings(broadcast_to(op.input(1), shape))) joined[i++] += end;
  return string_constant(op.program(), shape, joined);
}

// Cuts at the first `most_cuts` runs of white space. That at either end is dropped.
Strings split_words(std::string_view whole, Int most_cuts) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  whole = whole.substr(0, whole.find_last_not_of(kSpace) + 1);
  Strings words;
  for (std::size_t start = whole.find_first_not_of(kSpace); start != std::string_view::npos;) {
    const std::size_t end = std::ssize(words) < most_cuts ? whole.find_first_of(kSpace, start) : whole.size();
    words.emplace_back(whole.substr(start, end - start));
    start = whole.find_first_not_of(kSpace, end);
  }
  return words;
}

// The results: each string's parts along a new axis, padded with empty ones; how many it has.
Values string_split(const Call& op) {
  const Value x = op.input(0);
  const std::string delimiter = op.string_attr("delimiter", "");
  const Int most_cuts = op.int_attr("maxsplit", -1) < 0 ? std::numeric_limits<Int>::max() : op.int_attr("maxsplit");
  std::vector<Strings> rows;
  Ints counts;
  for (const std::string& whole : read_strings(x)) {
    note_work(std::ssize(whole) + 100);
    rows.push_back(delimiter.empty() ? split_words(whole, most_cuts) : split_text(whole, delimiter, most_cuts));
    counts.push_back(std::ssize(rows.back()));
  }
  const Int width = counts.empty() ? 0 : std::ranges::max(counts);
  Tensor parts(DType::kString, join(x.shape(), {width}));
  for (Int i = 0; const Strings& row : rows) std::ranges::copy(row, parts.values<std::string>().begin() + width * i++);
  return {op.program().constant(parts), reshape(int64s(op.program(), counts), x.shape())};
}

// ASCII needs no locale to be installed.
std::locale locale_for(std::string_view string) try {
  if (std::ranges::all_of(string, [](unsigned char byte) { return byte < 0x80; })) return std::locale::classic();
  const ForkGuard guard;
  static const std::locale utf8("C.UTF-8");
  return utf8;
} catch (const std::runtime_error&) {
  fail(ErrorKind::kUnsupported, "changing the case of text that is not ASCII needs the locale C.UTF-8");
}

enum class Case : std::uint8_t { kAsItIs, kLower, kUpper };

std::string in_case(const std::string& string, Case wanted) {
  if (wanted == Case::kAsItIs) return string;
  note_work(16 * std::ssize(string) + 200);
  const std::locale locale = locale_for(string);
  const auto& codec = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(locale);
  std::mbstate_t state{};

  std::wstring letters(string.size(), 0);
  const char* decoded = nullptr;
  wchar_t* letters_end = nullptr;
  codec.in(state, string.data(), string.data() + string.size(), decoded, letters.data(),
           letters.data() + letters.size(), letters_end);
  require(decoded == string.data() + string.size() && std::mbsinit(&state) != 0, "a string is not valid UTF-8");
  for (wchar_t& letter : letters) {
    letter = wanted == Case::kLower ? std::tolower(letter, locale) : std::toupper(letter, locale);
  }

  std::string changed(letters.size() * codec.max_length(), 0);
  const wchar_t* encoded = nullptr;
  char* changed_end = nullptr;
  codec.out(state, letters.data(), letters_end, encoded, changed.data(), changed.data() + changed.size(), changed_end);
  return {changed.data(), changed_end};
}

Case read_case_change(const Call& op) {
  const std::string action = op.string_attr("case_change_action", "NONE");
  if (action == "LOWER") return Case::kLower;
  if (action == "UPPER") return Case::kUpper;
  require(action == "NONE", "the case change must be LOWER, UPPER or NONE, found '{}'", action);
  return Case::kAsItIs;
}

// Drops the stop words, and changes the case of the rest. If none is left, the result is one empty string.
Value string_normalizer(const Call& op) {
  const Value x = op.input(0);
  require(x.rank() == 1 || (x.rank() == 2 && x.extent(0) == 1), "expected a vector or a row, found {}", x.shape());
  const std::string locale = op.string_attr("locale", "");
  require_supported(locale.empty() || locale.starts_with("en") || locale.starts_with("C"),
                    "the locale '{}' is not supported", locale);
  const Case compared_in = op.flag("is_case_sensitive") ? Case::kAsItIs : Case::kLower;
  const Case wanted = read_case_change(op);
  std::set<std::string> stop_words;
  for (const std::string& word : strings_attr(op, "stopwords")) stop_words.insert(in_case(word, compared_in));
  Strings kept;
  for (const std::string& word : read_strings(x)) {
    if (stop_words.empty() || !stop_words.contains(in_case(word, compared_in))) kept.push_back(in_case(word, wanted));
  }
  if (kept.empty()) kept.emplace_back();
  return with_rank(string_constant(op.program(), {std::ssize(kept)}, kept), x.rank());
}

}  // namespace

void add_strings(Ops& ops) {
  ops.add("StringConcat", string_concat);
  ops.add("StringSplit", string_split);
  ops.add("StringNormalizer", string_normalizer);
}

}  // namespace flatrun::ops::onnx
