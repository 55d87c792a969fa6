#pragma once

#include <string>
#include <string_view>

namespace flatrun::io {

bool is_utf8(std::string_view bytes);

// With U+FFFD for each byte that is not part of a character.
std::string as_utf8(std::string_view bytes);

}  // namespace flatrun::io
