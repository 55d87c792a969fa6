#include "tools/server/admission/token.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <openssl/crypto.h>

#include <cstdlib>
#include <fstream>

#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

// Its time does not tell how much of a guess was right.
bool is_same(std::string_view guess, std::string_view secret) {
  return guess.size() == secret.size() && CRYPTO_memcmp(guess.data(), secret.data(), secret.size()) == 0;
}

}  // namespace

Token::Token(const std::string& path) {
  if (path.empty()) {
    if (const char* value = std::getenv("FLATRUN_TOKEN")) secret_ = absl::StripAsciiWhitespace(value);
    return;
  }
  std::string line;
  std::getline(std::ifstream(path), line);
  secret_ = absl::StripAsciiWhitespace(line);
  expect(is_set(), "{}: cannot read a token from its first line", path);
}

void Token::check(std::string_view authorization) const {
  if (!is_set()) {
    refuse(Cause::kForbidden, "loading and unloading models needs a server started with --token-file or FLATRUN_TOKEN");
  }
  constexpr std::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme) || !is_same(authorization.substr(kScheme.size()), secret_)) {
    refuse(Cause::kUnauthenticated, "this call needs the server's token, as 'Authorization: Bearer TOKEN'");
  }
}

}  // namespace flatrun::server
