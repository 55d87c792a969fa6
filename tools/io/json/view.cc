#include "tools/io/json/view.h"

#include <algorithm>

#include "graph/base/check.h"
#include "tools/io/json/document.h"

namespace flatrun::io {
namespace {

constexpr int kDeepest = 64;  // twice the highest rank

bool is_space(char letter) { return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_opener(char letter) { return letter == '[' || letter == '{'; }
bool is_closer(char letter) { return letter == ']' || letter == '}'; }
bool is_separator(char letter) { return letter == ',' || letter == ':' || is_space(letter); }

// These two walk within a checked array or object, whose last bracket stops them.
const char* end_of_string(const char* at) {
  for (++at; *at != '"';) at += *at == '\\' ? 2 : 1;
  return at + 1;
}

const char* end_of_value(const char* at) {
  if (*at != '"' && !is_opener(*at)) {
    while (!is_separator(*at) && !is_closer(*at)) ++at;
    return at;
  }
  int depth = 0;
  do {
    depth += static_cast<int>(is_opener(*at)) - static_cast<int>(is_closer(*at));
    at = *at == '"' ? end_of_string(at) : at + 1;
  } while (depth > 0);
  return at;
}

}  // namespace

// The grammar of RFC 8259. The library's parser copies the text as it goes, and knows no NaN.
class JsonChecker {
 public:
  JsonChecker(std::string_view content, std::size_t most_members) : content_(content), most_members_(most_members) {}

  JsonView document() {
    take("\xEF\xBB\xBF");
    const JsonView whole = value(0);
    expect(at_ == content_.size(), "the end");
    return whole;
  }

 private:
  // With the space around it.
  JsonView value(int depth) {
    skip_space();
    const std::size_t start = at_;
    require_intact(!is_opener(next()) || depth < kDeepest, "the JSON is nested more than {} deep", kDeepest);
    if (take('[')) {
      elements(depth + 1);
    } else if (take('{')) {
      members(depth + 1);
    } else if (next() == '"') {
      string();
    } else if (is_digit(next()) || next() == '-') {
      number();
    } else {
      expect(take("true") || take("false") || take("null") || take("NaN") || take("Infinity"), "a value");
    }
    const JsonView found(content_.substr(start, at_ - start));
    skip_space();
    return found;
  }

  void elements(int depth) {
    skip_space();
    if (take(']')) return;
    do {
      value(depth);
    } while (take(','));
    expect(take(']'), "',' or ']'");
  }

  void members(int depth) {
    skip_space();
    if (take('}')) return;
    std::vector<std::string> keys;
    do {
      require_intact(keys.size() < most_members_, "an object of the JSON has more than {} members", most_members_);
      skip_space();
      expect(next() == '"', "a key in double quotes");
      keys.push_back(value(depth).string());
      expect(take(':'), "':'");
      value(depth);
    } while (take(','));
    expect(take('}'), "',' or '}'");
    std::ranges::sort(keys);
    require_intact(std::ranges::adjacent_find(keys) == keys.end(), "an object of the JSON has a key twice");
  }

  void string() {
    const std::size_t start = at_++;
    bool is_plain = true;
    for (; !take('"'); at_ += next() == '\\' ? 2 : 1) {
      expect(at_ < content_.size(), "the end of the string");
      const auto letter = static_cast<unsigned char>(next());
      is_plain &= letter >= ' ' && letter <= '~' && letter != '\\';
    }
    if (is_plain || Json::accept(content_.substr(start, at_ - start))) return;
    at_ = start;
    expect(false, "a string of UTF-8 with valid escapes and no control character");
  }

  void number() {
    if (take('-') && take("Infinity")) return;
    if (!take('0')) digits();
    if (take('.')) digits();
    if (!take('e') && !take('E')) return;
    if (!take('+')) take('-');
    digits();
  }

  void digits() {
    expect(is_digit(next()), "a digit");
    while (is_digit(next())) ++at_;
  }

  char next() const { return at_ < content_.size() ? content_[at_] : '\0'; }

  void skip_space() {
    while (is_space(next())) ++at_;
  }

  bool take(char letter) {
    const bool is_next = next() == letter;
    if (is_next) ++at_;
    return is_next;
  }

  bool take(std::string_view word) {
    const bool is_next = content_.substr(at_).starts_with(word);
    if (is_next) at_ += word.size();
    return is_next;
  }

  void expect(bool ok, std::string_view what) const {
    if (ok) return;
    const std::string_view before = content_.substr(0, at_);
    fail(ErrorKind::kInvalidFile, "not valid JSON: expected {} at line {}, column {}", what,
         std::ranges::count(before, '\n') + 1, before.size() - before.rfind('\n'));
  }

  std::string_view content_;
  std::size_t most_members_;
  std::size_t at_ = 0;
};

JsonView::Kind JsonView::kind() const {
  switch (text_[0]) {
    case 'n':
      return Kind::kNull;
    case 't':
    case 'f':
      return Kind::kBool;
    case '"':
      return Kind::kString;
    case '[':
      return Kind::kArray;
    case '{':
      return Kind::kObject;
    default:
      return Kind::kNumber;
  }
}

std::string JsonView::string() const {
  if (text_.find('\\') == std::string_view::npos) return std::string(text_.substr(1, text_.size() - 2));
  return std::move(Json::parse(text_).get_ref<std::string&>());
}

JsonView::Iterator JsonView::begin() const {
  Iterator first;
  if (!is_opener(text_[0])) return first;
  first.current_ = text_.substr(0, 1);
  return ++first;
}

JsonView::Iterator& JsonView::Iterator::operator++() {
  const char* at = current_.data() + current_.size();
  while (is_separator(*at)) ++at;
  current_ = {at, end_of_value(at)};
  return *this;
}

JsonView::Members JsonView::members() const {
  Members found;
  for (Iterator part = begin(); is_object() && part != end(); ++part) {
    std::string key = (*part).string();
    found.emplace_back(std::move(key), *++part);
  }
  return found;
}

JsonView parse_json(std::string_view content, std::size_t most_members) {
  return JsonChecker(content, most_members).document();
}

std::optional<JsonView> find_member(const JsonView::Members& members, std::string_view key) {
  const auto found = std::ranges::find(members, key, &JsonView::Members::value_type::first);
  return found == members.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace flatrun::io
