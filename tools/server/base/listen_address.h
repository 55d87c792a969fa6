#pragma once

#include <string>

namespace flatrun::server {

struct ListenAddress {
  std::string host;
  int port = 0;  // 0: any that is free

  std::string text() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + std::to_string(port);
  }
};

}  // namespace flatrun::server
