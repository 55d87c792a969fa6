#include "tools/cli/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace flatrun::cli {
namespace {

// How many bytes the first character has, or 0 if it is a control character or not UTF-8.
std::size_t printable_length(std::string_view name) {
  const auto byte = [&](std::size_t at) -> unsigned {
    return at < name.size() ? static_cast<unsigned char>(name[at]) : 0;
  };
  const std::size_t length = std::countl_one(static_cast<unsigned char>(name[0]));
  if (length == 0) return byte(0) >= ' ' && byte(0) != 0x7F ? 1 : 0;
  if (length == 1 || length > 4) return 0;
  std::uint32_t letter = byte(0) & (0x7FU >> length);
  for (std::size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xC0) != 0x80) return 0;
    letter = letter << 6 | (byte(at) & 0x3F);
  }
  constexpr std::array<std::uint32_t, 3> kLowest{0xA0, 0x800, 0x10000};
  const bool is_surrogate = letter >> 11 == 0xD800 >> 11;
  const bool turns_text = (letter >= 0x202A && letter <= 0x202E) || (letter >= 0x2066 && letter <= 0x2069);
  return letter >= kLowest[length - 2] && letter <= 0x10FFFF && !is_surrogate && !turns_text ? length : 0;
}

}  // namespace

std::string printable(std::string_view name) {
  std::string safe;
  for (std::size_t length = 0; !name.empty(); name.remove_prefix(std::max<std::size_t>(length, 1))) {
    length = printable_length(name);
    safe += length == 0 ? fmt::format("\\x{:02x}", static_cast<unsigned char>(name[0]))
                        : std::string(name.substr(0, length));
  }
  return safe;
}

std::string format_size(std::size_t bytes) {
  const int power = bytes == 0 ? 0 : std::ilogb(static_cast<double>(bytes)) / 10;
  if (power == 0) return fmt::format("{} B", bytes);
  return fmt::format("{:.1f} {}iB", std::ldexp(static_cast<double>(bytes), -10 * power), "KMGTPE"[power - 1]);
}

void print_table(const Rows& rows, std::string_view alignment, std::string_view indent) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], printable(row[i]).size());
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += alignment[i] == '>' ? fmt::format("{:>{}}  ", cell, widths[i]) : fmt::format("{:<{}}  ", cell, widths[i]);
    }
    fmt::println("{}", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace flatrun::cli
