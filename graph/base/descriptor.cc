#include "graph/base/descriptor.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "graph/base/check.h"

namespace flatrun::graph {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Descriptor::write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return false;
    bytes = bytes.subspan(written);
  }
  return true;
}

void check_call(bool ok, std::string_view action) {
  if (!ok) fail(ErrorKind::kIo, "cannot {}: {}", action, std::generic_category().message(errno));
}

}  // namespace flatrun::graph
