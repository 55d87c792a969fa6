#include "tools/server/protocols/kserve/json.h"

#include <charconv>

#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

using Kind = JsonView::Kind;

// These bound the memory of all that is not a tensor.
constexpr std::size_t kMostMembers = 1024;
constexpr std::size_t kLongestString = 1 << 16;

}  // namespace

JsonObject::JsonObject(const JsonView& json) : members_(json.members()) {
  expect(json.is_object(), "expected an object, found {:.80}", json.text());
}

std::optional<JsonView> JsonObject::find(std::string_view key) const {
  std::optional<JsonView> member = io::find_member(members_, key);
  if (member && member->kind() == Kind::kNull) member.reset();
  return member;
}

std::optional<JsonView> JsonObject::find(std::string_view key, Kind kind, std::string_view description) const {
  std::optional<JsonView> member = find(key);
  expect(!member || member->kind() == kind, "'{}' must be {}", key, description);
  return member;
}

JsonView JsonObject::array(std::string_view key) const {
  return find(key, Kind::kArray, "an array").value_or(io::parse_json("[]"));
}

JsonObject JsonObject::object(std::string_view key) const {
  const std::optional<JsonView> member = find(key, Kind::kObject, "an object");
  return member ? JsonObject(*member) : JsonObject();
}

std::optional<bool> JsonObject::flag(std::string_view key) const {
  const std::optional<JsonView> member = find(key, Kind::kBool, "true or false");
  return member ? std::optional(member->text() == "true") : std::nullopt;
}

std::optional<std::uint64_t> JsonObject::count(std::string_view key) const {
  const std::optional<JsonView> member = find(key);
  if (!member) return std::nullopt;
  const std::string_view digits = member->text();
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  expect(error == std::errc() && end == digits.end(), "'{}' must be an integer from 0 up, found {:.80}", key, digits);
  return number;
}

std::string JsonObject::required_string(std::string_view key) const {
  const std::optional<JsonView> member = find(key, Kind::kString, "a string");
  if (!member) refuse(Cause::kBadRequest, "'{}' is missing", key);
  expect(member->text().size() <= kLongestString, "'{}' is longer than {} bytes", key, kLongestString);
  return member->string();
}

JsonObject parse_object(std::string_view text) {
  const JsonView json = io::parse_json(text, kMostMembers);
  expect(json.is_object(), "the body must be a JSON object");
  return JsonObject(json);
}

}  // namespace flatrun::server
