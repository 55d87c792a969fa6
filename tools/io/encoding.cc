#include "tools/io/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

#include "graph/base/check.h"
#include "tools/io/utf8.h"

namespace flatrun::io {
namespace {

std::string to_utf8(std::string_view content, const std::string& encoding) {
  constexpr std::size_t kMostGrowth = 4;
  std::string letters(content.size() * kMostGrowth, '\0');
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  require_supported(reinterpret_cast<std::intptr_t>(converter) != -1, "there is no encoding named '{:.40}'", encoding);
  char* from = const_cast<char*>(content.data());  // NOLINT(*-const-cast): iconv only reads it
  char* to = letters.data();
  std::size_t unread = content.size();
  std::size_t room = letters.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv(converter, nullptr, nullptr, &to, &room);  // a letter may be waiting for its accent
  iconv_close(converter);
  letters.resize(letters.size() - room);
  require_intact(unread == 0, "line {} is not in {}", std::ranges::count(letters, '\n') + 1, encoding);
  return letters;
}

}  // namespace

std::string decode_text(std::string_view content, const std::string& encoding) {
  constexpr std::string_view kMark = "\uFEFF";
  const bool is_utf16 = content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF");
  const std::string from = encoding.empty() && is_utf16 ? "UTF-16" : encoding;
  std::string letters = from.empty() ? std::string(content) : to_utf8(content, from);
  if (letters.starts_with(kMark)) letters.erase(0, kMark.size());
  return letters;
}

void require_utf8(std::string_view content, std::size_t line) {
  require_intact(is_utf8(content),
                 "line {}: '{:.40}' is not UTF-8; name the file's encoding, as in --encoding windows-1252", line,
                 content);
}

}  // namespace flatrun::io
