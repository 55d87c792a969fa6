#include "graph/base/open_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "graph/base/check.h"

namespace flatrun::graph {
namespace {

struct stat status_of(const Descriptor& descriptor) {
  struct stat status{};
  check_call(fstat(descriptor.number(), &status) == 0, "read");
  return status;
}

// Not the time of the last change of status, which renaming another file over this one also sets.
auto version(const struct stat& status) {
  return std::tuple(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
OpenFile::OpenFile(const std::string& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  check_call(descriptor_.number() >= 0, "open");
  status_ = status_of(descriptor_);
  if (!S_ISREG(status_.st_mode)) {
    fail(ErrorKind::kIo, "cannot read: it is {}", S_ISDIR(status_.st_mode) ? "a folder" : "not a regular file");
  }
}

void OpenFile::read(std::size_t offset, std::span<std::byte> to) const {
  while (!to.empty()) {
    const ssize_t count = pread(descriptor_.number(), to.data(), to.size(), static_cast<off_t>(offset));
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    check_call(count > 0, "read");
    to = to.subspan(count);
    offset += count;
  }
  if (!to.empty() || version(status_of(descriptor_)) != version(status_)) {
    fail(ErrorKind::kIo, "the file changed while it was being read");
  }
}

}  // namespace flatrun::graph
