// Writing JSON for strangers.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace flatrun::io {

using Json = nlohmann::json;

// Both replace what is not valid UTF-8.
std::string to_text(const Json& json);
std::string as_utf8(std::string_view content);

}  // namespace flatrun::io
