#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace flatrun::server {

// The names by which clients may call the server. A web page can reach a port on loopback by pointing a name of its own
// at 127.0.0.1, but the browser then sends that name.
class HostFilter {
 public:
  // On loopback, local names and the allowed ones pass. On another address all pass or, if some are allowed, those and
  // any IP address, which is what a Kubernetes probe sends.
  HostFilter(const std::string& address, const std::vector<std::string>& allowed);

  // Takes HTTP's Host or gRPC's authority, and throws unless it passes. A client that sends none is no browser.
  void check(std::string_view authority) const;

 private:
  bool is_on_loopback_;
  bool passes_all_;
  std::set<std::string> allowed_;
};

}  // namespace flatrun::server
