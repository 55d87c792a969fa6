#include "tools/server/json.h"

#include <fmt/format.h>

#include "tools/server/failure.h"

namespace flatrun::server {
namespace {

constexpr int kDeepest = 64;  // twice the highest rank

// Just past the string that opens at `quote`.
std::size_t end_of_string(std::string_view text, std::size_t quote) {
  std::size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

std::string_view non_finite_word(std::string_view text) {
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (text.starts_with(word)) return word;
  }
  return {};
}

// Limits the depth and quotes the non-finite numbers, neither of which the parser can do.
std::string prepared(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == '"') {
      const std::size_t end = end_of_string(text, at);
      result += text.substr(at, end - at);
      at = end;
    } else if (const std::string_view word = non_finite_word(text.substr(at)); !word.empty()) {
      result += fmt::format("\"{}\"", word);
      at += word.size();
    } else {
      if (text[at] == '[' || text[at] == '{') ++depth;
      if (text[at] == ']' || text[at] == '}') --depth;
      expect(depth <= kDeepest, "the JSON is nested more than {} deep", kDeepest);
      result += text[at++];
    }
  }
  return result;
}

const Json* find_kind(const Json& object, const char* key, Json::value_t kind, std::string_view description) {
  const Json* member = find_member(object, key);
  expect(member == nullptr || member->type() == kind, "'{}' must be {}", key, description);
  return member;
}

}  // namespace

Json parse_object(std::string_view text) try {
  Json json = Json::parse(prepared(text));
  expect(json.is_object(), "the body must be a JSON object");
  return json;
} catch (const Json::exception& error) {
  const std::string_view message = error.what();  // starts with an id in brackets
  refuse(Cause::kBadRequest, "the body is not valid JSON:{}", message.substr(message.find(']') + 1));
}

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string as_utf8(std::string_view text) { return Json::parse(to_text(text)).get<std::string>(); }

const Json* find_member(const Json& object, const char* key) {
  expect(object.is_object(), "expected an object with '{}', found {}", key, object.type_name());
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

const Json& optional_array(const Json& object, const char* key) {
  static const Json empty = Json::array();
  const Json* member = find_kind(object, key, Json::value_t::array, "an array");
  return member != nullptr ? *member : empty;
}

const Json& optional_object(const Json& object, const char* key) {
  static const Json empty = Json::object();
  const Json* member = find_kind(object, key, Json::value_t::object, "an object");
  return member != nullptr ? *member : empty;
}

std::optional<bool> optional_flag(const Json& object, const char* key) {
  const Json* member = find_kind(object, key, Json::value_t::boolean, "true or false");
  return member != nullptr ? std::optional(member->get<bool>()) : std::nullopt;
}

std::optional<std::uint64_t> optional_count(const Json& object, const char* key) {
  const Json* member = find_kind(object, key, Json::value_t::number_unsigned, "an integer from 0 up");
  return member != nullptr ? std::optional(member->get<std::uint64_t>()) : std::nullopt;
}

const std::string& required_string(const Json& object, const char* key) {
  const Json* member = find_kind(object, key, Json::value_t::string, "a string");
  if (member == nullptr) refuse(Cause::kBadRequest, "'{}' is missing", key);
  return member->get_ref<const std::string&>();
}

}  // namespace flatrun::server
