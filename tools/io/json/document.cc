#include "tools/io/json/document.h"

namespace flatrun::io {

std::string to_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string as_utf8(std::string_view content) { return Json::parse(to_text(content)).get<std::string>(); }

}  // namespace flatrun::io
