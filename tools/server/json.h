// JSON from and for strangers.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace flatrun::server {

using Json = nlohmann::json;

// Also takes the NaN and Infinity that Python writes, and gives them as strings.
Json parse_object(std::string_view text);

// Both replace what is not valid UTF-8.
std::string to_text(const Json& json);
std::string as_utf8(std::string_view text);

// A member of an object. These throw if it is of another kind, or is required and missing. A null is missing.
const Json* find_member(const Json& object, const char* key);
const Json& optional_array(const Json& object, const char* key);
const Json& optional_object(const Json& object, const char* key);
std::optional<bool> optional_flag(const Json& object, const char* key);
std::optional<std::uint64_t> optional_count(const Json& object, const char* key);
const std::string& required_string(const Json& object, const char* key);

}  // namespace flatrun::server
