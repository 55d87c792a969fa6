#include "tools/io/utf8.h"

#include <utf8_range.h>

namespace flatrun::io {

bool is_utf8(std::string_view bytes) { return utf8_range_IsValid(bytes.data(), bytes.size()) != 0; }

std::string as_utf8(std::string_view bytes) {
  std::string valid;
  for (std::size_t size = 0; (size = utf8_range_ValidPrefix(bytes.data(), bytes.size())) < bytes.size();) {
    valid.append(bytes, 0, size).append("\uFFFD");
    bytes.remove_prefix(size + 1);
  }
  return valid.append(bytes);
}

}  // namespace flatrun::io
