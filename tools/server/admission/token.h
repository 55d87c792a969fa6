#pragma once

#include <string>
#include <string_view>

namespace flatrun::server {

// The secret that calls need in order to load or unload a model. Without one, those calls are off.
class Token {
 public:
  // From this file or, if the path is empty, from the environment. A command line would show it to other users.
  explicit Token(const std::string& path);

  bool is_set() const { return !secret_.empty(); }

  // Throws unless this is "Bearer" and the secret.
  void check(std::string_view authorization) const;

 private:
  std::string secret_;
};

}  // namespace flatrun::server
