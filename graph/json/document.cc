#include "graph/json/document.h"

#include "graph/check.h"

namespace flatrun::graph {
namespace {

constexpr int kDeepest = 64;  // twice the highest rank

// Just past the string that opens at `quote`.
std::size_t end_of_string(std::string_view json, std::size_t quote) {
  std::size_t at = quote + 1;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return at + 1;
}

std::string_view non_finite_word(std::string_view json) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (json.starts_with(word)) return word;
  }
  return {};
}

// Limits the depth, quotes the non-finite numbers and counts the members, none of which the parser can do.
std::string prepared(std::string_view json, std::size_t& members) {
  std::string result;
  result.reserve(json.size());
  int depth = 0;
  for (std::size_t at = 0; at < json.size();) {
    if (json[at] == '"') {
      const std::size_t end = end_of_string(json, at);
      result += json.substr(at, end - at);
      at = end;
    } else if (const std::string_view word = non_finite_word(json.substr(at)); !word.empty()) {
      result += text("\"{}\"", word);
      at += word.size();
    } else {
      require_intact(json[at] != '\0', "not valid JSON: it has a zero byte");  // the parser would stop there
      if (json[at] == ':') ++members;
      if (json[at] == '[' || json[at] == '{') ++depth;
      if (json[at] == ']' || json[at] == '}') --depth;
      require_intact(depth <= kDeepest, "the JSON is nested more than {} deep", kDeepest);
      result += json[at++];
    }
  }
  return result;
}

std::size_t count_members(const Json& json) {
  if (!json.is_structured()) return 0;
  std::size_t count = json.is_object() ? json.size() : 0;
  for (const Json& part : json) count += count_members(part);
  return count;
}

}  // namespace

Json parse_json(std::string_view content) try {
  std::size_t members = 0;
  Json json = Json::parse(prepared(content, members));
  require_intact(count_members(json) == members, "an object of the JSON has a key twice");
  return json;
} catch (const Json::exception& error) {
  const std::string_view message = error.what();  // starts with an id in brackets
  fail(ErrorKind::kInvalidFile, "not valid JSON:{:.300}", message.substr(message.find(']') + 1));
}

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string as_utf8(std::string_view content) { return Json::parse(to_text(content)).get<std::string>(); }

}  // namespace flatrun::graph
