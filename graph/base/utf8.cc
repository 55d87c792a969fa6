#include "graph/base/utf8.h"

#include <array>

#include "graph/base/check.h"

namespace flatrun::graph {

void append_utf8(std::string& string, std::uint32_t letter) {
  require_intact(letter <= 0x10FFFF, "{:#x} is not a Unicode character", letter);
  constexpr std::array kLeads{0x00, 0xC0, 0xE0, 0xF0};
  const int tails =
      static_cast<int>(letter >= 0x80) + static_cast<int>(letter >= 0x800) + static_cast<int>(letter >= 0x10000);
  string += static_cast<char>(kLeads[tails] | letter >> (6 * tails));
  for (int i = tails - 1; i >= 0; --i) string += static_cast<char>(0x80 | (letter >> (6 * i) & 0x3F));
}

}  // namespace flatrun::graph
