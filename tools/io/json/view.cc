#include "tools/io/json/view.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <ranges>

#include "graph/base/check.h"

namespace flatrun::io {
namespace {

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): RapidJSON's names

// RapidJSON copies each string and number unless it may parse "in situ", by writing over the text. This stream drops
// those writes, so the handler gets pointers into the text as it was written: to a string's start, and to a number's
// end.
struct ReadOnlyStream : rapidjson::MemoryStream {
  using MemoryStream::MemoryStream;

  char* PutBegin() { return const_cast<char*>(src_); }  // NOLINT(*-const-cast): nothing is written
  void Put(char /*letter*/) {}
  std::size_t PutEnd(const char* begin) { return src_ - begin; }
};

}  // namespace

// Turns RapidJSON's events into views.
class JsonParser : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonParser> {
 public:
  using Kind = JsonView::Kind;

  struct Options {
    const JsonView::Visit* visit = nullptr;  // gets the values from the first level to the last
    std::size_t first_level = 0;
    std::size_t last_level = 0;
    std::optional<std::size_t> most_members;  // unset if the keys have been checked before
  };

  JsonParser(std::string_view content, const Options& options) : content_(content), options_(options) {}

  JsonView parse() && {
    // Numbers stay text until their dtype is known, so that none is rounded on the way.
    constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                                rapidjson::kParseNanAndInfFlag | rapidjson::kParseValidateEncodingFlag;
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream_, *this);
    if (result.IsError()) refuse(result.Offset(), rapidjson::GetParseError_En(result.Code()));
    if (stream_.Tell() < content_.size()) refuse(stream_.Tell(), "A zero byte.");  // RapidJSON takes it for the end
    return std::move(whole_);
  }

  bool Null() { return add_scalar(Kind::kNull, "null"); }
  bool Bool(bool value) { return add_scalar(Kind::kBool, value ? "true" : "false"); }
  bool RawNumber(const char* end, std::size_t size, bool /*copy*/) {
    return add_scalar(Kind::kNumber, {end - size, size});
  }
  bool String(const char* start, std::size_t /*size*/, bool /*copy*/) {
    return add_scalar(Kind::kString, quoted(start));
  }
  bool StartArray() { return open(Kind::kArray); }
  bool EndArray(std::size_t /*count*/) { return close(); }
  bool StartObject() { return open(Kind::kObject); }

  bool Key(const char* start, std::size_t /*size*/, bool /*copy*/) {
    JsonView::Members& members = open_.back().parts_;
    const std::size_t most = options_.most_members.value_or(SIZE_MAX);
    require_intact(members.size() < most, "an object of the JSON has more than {} members", most);
    if (members.empty()) members.reserve(4);
    members.emplace_back(JsonView(Kind::kString, quoted(start)).string(), JsonView(Kind::kNull, {}));
    return true;
  }

  bool EndObject(std::size_t /*count*/) {
    if (!options_.most_members) return close();
    const auto keys = open_.back().parts_ | std::views::keys;
    sorted_keys_.assign(keys.begin(), keys.end());
    std::ranges::sort(sorted_keys_);
    const auto twice = std::ranges::adjacent_find(sorted_keys_);
    if (twice == sorted_keys_.end()) return close();
    fail(ErrorKind::kInvalidFile, "an object of the JSON has the key '{:.40}' twice", *twice);
  }

 private:
  std::string_view quoted(const char* start) const { return {start - 1, stream_.src_}; }

  bool open(Kind kind) {
    constexpr std::size_t kDeepest = 64;  // twice the highest rank
    require_intact(open_.size() < kDeepest, "the JSON is nested more than {} deep", kDeepest);
    open_.push_back({kind, {stream_.src_ - 1, 1}});
    return true;
  }

  bool close() {
    JsonView value = std::move(open_.back());
    open_.pop_back();
    value.text_ = {value.text_.begin(), stream_.src_};
    return add(std::move(value));
  }

  // Most values are numbers deep in an array, which need only be counted.
  [[gnu::always_inline]] bool add_scalar(Kind kind, std::string_view written) {
    if (open_.size() <= options_.last_level || !open_.back().is_array_of(kind)) return add({kind, written});
    ++open_.back().size_;
    return true;
  }

  bool add(JsonView&& value) {
    value.level_ = open_.size();
    const bool is_wanted = value.level_ >= options_.first_level && value.level_ <= options_.last_level;
    if (is_wanted && options_.visit != nullptr) (*options_.visit)(value);
    if (open_.empty()) {
      whole_ = std::move(value);
      return true;
    }
    JsonView& parent = open_.back();
    if (parent.size_++ == 0) parent.first_kind_ = value.kind_;
    if (parent.is_object() || value.is_object()) keep(std::move(value), parent);
    return true;
  }

  // The first objects of a text stay in memory as a tree, so that reaching a request's data takes no further pass.
  // After them, only an object that is still open has its members.
  [[gnu::noinline]] void keep(JsonView&& value, JsonView& parent) {
    constexpr std::size_t kMostKept = 4096;
    const bool has_room = ++kept_ <= kMostKept;
    if (!has_room) value.parts_ = JsonView::Members();
    if (parent.is_object()) {
      parent.parts_.back().second = std::move(value);
    } else if (has_room) {
      parent.parts_.emplace_back("", std::move(value));
    }
  }

  [[noreturn]] void refuse(std::size_t offset, std::string_view cause) const {
    const std::string_view before = content_.substr(0, offset);
    fail(ErrorKind::kInvalidFile, "not valid JSON at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
         before.size() - before.rfind('\n'), cause);
  }

  std::string_view content_;
  ReadOnlyStream stream_{content_.data(), content_.size()};
  Options options_;
  JsonView whole_{Kind::kNull, {}};
  std::size_t kept_ = 0;
  std::vector<JsonView> open_;  // the arrays and objects around the current value
  std::vector<std::string_view> sorted_keys_;
};

// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

std::string JsonView::string() const {
  if (text_.find('\\') == std::string_view::npos) return std::string(text_.substr(1, text_.size() - 2));
  std::string content(text_);
  rapidjson::InsituStringStream stream(content.data());
  rapidjson::BaseReaderHandler<> ignored;
  rapidjson::Reader().Parse<rapidjson::kParseInsituFlag>(stream, ignored);
  content.resize(stream.dst_ - 1 - content.data());  // what it wrote follows the quote, and ends with a zero
  content.erase(0, 1);
  return content;
}

void JsonView::for_each(std::size_t depth, const Visit& visit) const {
  if (depth == 1 && parts_.size() == size_) {
    std::ranges::for_each(parts_ | std::views::values, std::cref(visit));
  } else {
    JsonParser(text_, {&visit, depth, depth}).parse();
  }
}

void JsonView::for_each_down_to(std::size_t depth, const Visit& visit) const {
  JsonParser(text_, {&visit, 0, depth}).parse();
}

JsonView::Members JsonView::members() const {
  if (!is_object()) return {};
  if (parts_.size() == size_) return parts_;
  return JsonParser(text_, {}).parse().parts_;
}

JsonView parse_json(std::string_view content, std::size_t most_members) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (content.starts_with(kByteOrderMark)) content.remove_prefix(kByteOrderMark.size());
  return JsonParser(content, {.most_members = most_members}).parse();
}

bool is_json(std::string_view content) try {
  parse_json(content);
  return true;
} catch (const Error&) {
  return false;
}

std::optional<JsonView> find_member(const JsonView::Members& members, std::string_view key) {
  const auto found = std::ranges::find(members, key, &JsonView::Members::value_type::first);
  return found == members.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace flatrun::io
