#include "tools/server/json.h"

#include "tools/server/failure.h"

namespace flatrun::server {
namespace {

const Json* find_kind(const Json& object, const char* key, Json::value_t kind, std::string_view description) {
  const Json* member = find_member(object, key);
  expect(member == nullptr || member->type() == kind, "'{}' must be {}", key, description);
  return member;
}

}  // namespace

Json parse_object(std::string_view text) {
  Json json = graph::parse_json(text);
  expect(json.is_object(), "the body must be a JSON object");
  return json;
}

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
