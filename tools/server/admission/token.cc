#include "tools/server/admission/token.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>

#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

std::string trimmed(const std::string& text) {
  constexpr const char* kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

// Takes a time that depends on the guess's length alone.
bool is_same(std::string_view guess, std::string_view secret) {
  volatile std::size_t difference = guess.size() ^ secret.size();
  for (std::size_t i = 0; i < guess.size(); ++i) {
    difference = difference | static_cast<unsigned char>(guess[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

Token::Token(const std::string& path) {
  if (path.empty()) {
    if (const char* value = std::getenv("FLATRUN_TOKEN")) secret_ = trimmed(value);
    return;
  }
  std::string line;
  std::getline(std::ifstream(path), line);
  secret_ = trimmed(line);
  expect(is_set(), "{}: cannot read a token from its first line", path);
}

void Token::check(std::string_view authorization) const {
  if (!is_set()) {
    refuse(Cause::kForbidden, "changing models is off; start the server with --token-file or FLATRUN_TOKEN");
  }
  constexpr std::string_view kScheme = "bearer ";
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  if (!std::ranges::equal(authorization.substr(0, kScheme.size()), kScheme, {}, lower) ||
      !is_same(authorization.substr(kScheme.size()), secret_)) {
    refuse(Cause::kUnauthenticated, "this call needs the server's token, as 'Authorization: Bearer TOKEN'");
  }
}

}  // namespace flatrun::server
