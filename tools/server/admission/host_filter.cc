#include "tools/server/admission/host_filter.h"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>

#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

bool is_loopback(in_addr address) { return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET; }

bool is_loopback(const in6_addr& address) {
  return IN6_IS_ADDR_LOOPBACK(&address) || (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

bool resolves_to_loopback(const std::string& host) {
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  bool any = false;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    any |= each->ai_family == AF_INET ? is_loopback(reinterpret_cast<sockaddr_in*>(each->ai_addr)->sin_addr)
                                      : is_loopback(reinterpret_cast<sockaddr_in6*>(each->ai_addr)->sin6_addr);
  }
  freeaddrinfo(found);
  return any;
}

// In lower case, and without a port, the brackets of an IPv6 address or a last dot.
std::string host_of(std::string_view authority) {
  const std::size_t colon = authority.find_last_not_of("0123456789");
  const bool may_have_port = authority.starts_with('[') || std::ranges::count(authority, ':') == 1;
  if (may_have_port && authority[colon] == ':') authority = authority.substr(0, colon);
  if (authority.starts_with('[') && authority.ends_with(']')) authority = authority.substr(1, authority.size() - 2);
  if (authority.ends_with('.')) authority.remove_suffix(1);
  return absl::AsciiStrToLower(authority);
}

}  // namespace

HostFilter::HostFilter(const std::string& address, const std::vector<std::string>& allowed)
    : is_on_loopback_(resolves_to_loopback(address)),
      passes_all_(!is_on_loopback_ && allowed.empty()),
      allowed_{"localhost", host_of(address)} {
  for (const std::string& name : allowed) allowed_.insert(host_of(name));
}

void HostFilter::check(std::string_view authority) const {
  if (passes_all_ || authority.empty()) return;
  const std::string host = host_of(authority);
  if (allowed_.contains(host) || host.ends_with(".localhost")) return;
  if (in_addr v4{}; inet_pton(AF_INET, host.c_str(), &v4) == 1 && (!is_on_loopback_ || is_loopback(v4))) return;
  if (in6_addr v6{}; inet_pton(AF_INET6, host.c_str(), &v6) == 1 && (!is_on_loopback_ || is_loopback(v6))) return;
  refuse(Cause::kForbidden, "the host name '{}' is not allowed; start the server with --allow-host to allow it", host);
}

}  // namespace flatrun::server
