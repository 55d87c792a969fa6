#include "graph/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <random>
#include <system_error>

#include "graph/check.h"
#include "graph/memory.h"
#include "graph/shape.h"

namespace flatrun::graph {
namespace {

void check_call(bool ok, std::string_view action) {
  if (!ok) fail(ErrorKind::kIo, "cannot {}: {}", action, std::generic_category().message(errno));
}

std::string folder_of(const std::string& path) { return std::filesystem::absolute(path).parent_path(); }

// Short, so that it fits wherever `path` does.
std::string temporary_beside(const std::string& path) {
  return text("{}/.flatrun-{:08x}.tmp", folder_of(path), std::random_device()());
}

std::string link_to(int descriptor) { return text("/proc/self/fd/{}", descriptor); }

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  check_call(descriptor >= 0, "open");
  const std::shared_ptr<void> closer(nullptr, [descriptor](void*) { close(descriptor); });
  struct stat status{};
  check_call(fstat(descriptor, &status) == 0, "read");
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorKind::kIo, "cannot read: it is {}", S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  if (status.st_size == 0) return;
  void* mapping = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  check_call(mapping != MAP_FAILED, "map");
  data_ = mapping;
  size_ = status.st_size;
}

MappedFile::MappedFile(Bytes content) : is_copy_(true) {
  if (content.empty()) return;
  data_ = std::memcpy(operator new(content.size(), std::align_val_t{kAlignment}), content.data(), content.size());
  size_ = content.size();
}

MappedFile::~MappedFile() {
  if (is_copy_) {
    operator delete(data_, std::align_val_t{kAlignment});
  } else if (data_ != nullptr) {
    munmap(data_, size_);
  }
}

void MappedFile::release(Bytes part) const {
  if (part.empty() || is_copy_) return;
  // A fault also maps the pages around it, as much as a huge page of them, so those go too.
  constexpr std::size_t kNeighbourhood = std::size_t{2} << 20;
  const std::size_t offset = part.data() - bytes().data();
  const std::size_t begin = (offset - std::min(offset, kNeighbourhood)) / kNeighbourhood * kNeighbourhood;
  const std::size_t end = std::min(round_up(offset + part.size(), kNeighbourhood) + kNeighbourhood, size_);
  madvise(static_cast<std::byte*>(data_) + begin, end - begin, MADV_DONTNEED);
}

AtomicFile::AtomicFile(const std::string& path) {
  // Write through a symbolic link, not over it.
  std::error_code missing;
  const std::filesystem::path target = std::filesystem::canonical(path, missing);
  path_ = missing ? path : target.string();
  struct stat old{};
  const bool replaces = stat(path_.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) fail(ErrorKind::kIo, "cannot write: it is not a regular file");
  // A file without a name leaves nothing behind if the process is killed. Not every file system has them.
  descriptor_ = open(folder_of(path_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor_ < 0 || access(link_to(descriptor_).c_str(), F_OK) != 0) {
    if (descriptor_ >= 0) close(descriptor_);
    temporary_ = temporary_beside(path_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  }
  check_call(descriptor_ >= 0, "write");
  if (replaces) fchmod(descriptor_, old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    check_call(written >= 0, "write");
    bytes = bytes.subspan(written);
  }
}

void AtomicFile::commit() {
  check_call(fsync(descriptor_) == 0, "write");
  if (temporary_.empty()) {
    const std::string name = temporary_beside(path_);
    check_call(linkat(AT_FDCWD, link_to(descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0, "write");
    temporary_ = name;
  }
  check_call(rename(temporary_.c_str(), path_.c_str()) == 0, "write");
  temporary_.clear();
}

}  // namespace flatrun::graph
