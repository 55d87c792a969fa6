#include "graph/utf8.h"

#include <array>

#include "graph/check.h"

namespace flatrun::graph {
namespace {

std::string from_utf16(std::string_view units, bool big_endian) {
  require_intact(units.size() % 2 == 0, "the UTF-16 text ends inside a character");
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    return static_cast<unsigned char>(units[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<unsigned char>(units[at + (big_endian ? 1 : 0)]);
  };
  std::string letters;
  for (std::size_t at = 0; at < units.size(); at += 2) {
    std::uint32_t letter = unit(at);
    if ((letter & 0xF800) == 0xD800) {
      at += 2;
      require_intact(letter < 0xDC00 && at < units.size() && (unit(at) & 0xFC00) == 0xDC00,
                     "the UTF-16 text has half a character");
      letter = 0x10000 + ((letter & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(letters, letter);
  }
  return letters;
}

}  // namespace

void append_utf8(std::string& string, std::uint32_t letter) {
  require_intact(letter <= 0x10FFFF, "{:#x} is not a Unicode character", letter);
  constexpr std::array kLeads{0x00, 0xC0, 0xE0, 0xF0};
  const int tails =
      static_cast<int>(letter >= 0x80) + static_cast<int>(letter >= 0x800) + static_cast<int>(letter >= 0x10000);
  string += static_cast<char>(kLeads[tails] | letter >> (6 * tails));
  for (int i = tails - 1; i >= 0; --i) string += static_cast<char>(0x80 | (letter >> (6 * i) & 0x3F));
}

std::string decode_text(std::string_view content) {
  if (content.starts_with("\xFF\xFE")) return from_utf16(content.substr(2), /*big_endian=*/false);
  if (content.starts_with("\xFE\xFF")) return from_utf16(content.substr(2), /*big_endian=*/true);
  return std::string(content.substr(content.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

}  // namespace flatrun::graph
