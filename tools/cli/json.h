#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace flatrun::cli {

using Json = nlohmann::ordered_json;

// Names from a file need not be valid UTF-8.
inline std::string format_json(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace flatrun::cli
