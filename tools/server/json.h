// The members of a request.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "graph/json/document.h"

namespace flatrun::server {

using graph::as_utf8;
using graph::Json;
using graph::to_text;

Json parse_object(std::string_view text);

// A member of an object. These throw if it is of another kind, or is required and missing. A null is missing.
const Json* find_member(const Json& object, const char* key);
const Json& optional_array(const Json& object, const char* key);
const Json& optional_object(const Json& object, const char* key);
std::optional<bool> optional_flag(const Json& object, const char* key);
std::optional<std::uint64_t> optional_count(const Json& object, const char* key);
const std::string& required_string(const Json& object, const char* key);

}  // namespace flatrun::server
