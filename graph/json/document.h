// JSON from and for strangers.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace flatrun::graph {

using Json = nlohmann::json;

// Also takes the NaN and Infinity that Python writes, and gives them as strings. Refuses a key that occurs twice.
Json parse_json(std::string_view content);

// Both replace what is not valid UTF-8.
std::string to_text(const Json& json);
std::string as_utf8(std::string_view content);

}  // namespace flatrun::graph
