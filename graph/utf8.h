#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace flatrun::graph {

void append_utf8(std::string& string, std::uint32_t letter);

// A text file's content in UTF-8, without a byte order mark. With one it may be UTF-16, as Windows programs save it.
std::string decode_text(std::string_view content);

}  // namespace flatrun::graph
