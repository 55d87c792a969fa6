// Turning the bytes of a text file into UTF-8.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace flatrun::io {

// `encoding` is one of iconv's names. Without one, a byte order mark names UTF-16, and all else is left as it is, since
// numbers read alike in most encodings. The result has no byte order mark.
std::string decode_text(std::string_view content, const std::string& encoding);

// For the parts that are used as text.
void require_utf8(std::string_view content, std::size_t line);

}  // namespace flatrun::io
