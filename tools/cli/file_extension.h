#pragma once

#include <cctype>
#include <filesystem>
#include <string>

namespace flatrun::cli {

// In lower case, with its dot.
inline std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

}  // namespace flatrun::cli
