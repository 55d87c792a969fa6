#include "graph/base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <random>
#include <system_error>

#include "graph/base/check.h"
#include "graph/base/integers.h"
#include "graph/base/memory.h"
#include "graph/base/snapshot.h"

namespace flatrun::graph {
namespace {

// Past this, a file and what is decoded from it may not fit in memory together.
constexpr std::size_t kMostPassingBytesInMemory = std::size_t{256} << 20;

std::string folder_of(const std::string& path) { return std::filesystem::absolute(path).parent_path(); }

// Short, so that it fits wherever `path` does.
std::string temporary_beside(const std::string& path) {
  return text("{}/.flatrun-{:08x}.tmp", folder_of(path), std::random_device()());
}

std::string link_to(const Descriptor& descriptor) { return text("/proc/self/fd/{}", descriptor.number()); }

}  // namespace

FileContent::FileContent(const OpenFile& file, Keeping keeping) : size_(file.size()) {
  if (size_ == 0) return;
  if (keeping == Keeping::kInPlace) {
    map(file.descriptor());
  } else if (const Descriptor snapshot = keeping == Keeping::kSnapshot ? take_snapshot(file) : Descriptor()) {
    map(snapshot);
  } else {
    data_ = allocate_lasting_bytes(size_);
    file.read(0, {static_cast<std::byte*>(data_.get()), size_});
  }
}

FileContent::FileContent(const std::string& path) : FileContent(OpenFile(path)) {}

FileContent::FileContent(const OpenFile& file)
    : FileContent(file, file.size() <= kMostPassingBytesInMemory ? Keeping::kMemory : Keeping::kSnapshot) {}

FileContent::FileContent(Bytes content) : size_(content.size()) {
  if (size_ == 0) return;
  data_ = allocate_bytes(size_);
  std::memcpy(data_.get(), content.data(), size_);
}

void FileContent::map(const Descriptor& descriptor) {
  void* mapping = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor.number(), 0);
  check_call(mapping != MAP_FAILED, "map");
  data_ = {mapping, [size = size_](void* start) { munmap(start, size); }};
  is_mapped_ = true;
  // A model may have a file for each weight, and a process only so many descriptors.
  constexpr std::size_t kLargeFile = std::size_t{32} << 20;
  if (size_ >= kLargeFile) descriptor_ = Descriptor(fcntl(descriptor.number(), F_DUPFD_CLOEXEC, 0));
}

void FileContent::release(Bytes part) const {
  if (part.empty() || !is_mapped_) return;
  // A fault also maps the pages around it, as much as a huge page of them, so those go too.
  constexpr std::size_t kNeighbourhood = std::size_t{2} << 20;
  const std::size_t offset = part.data() - bytes().data();
  const std::size_t begin = (offset - std::min(offset, kNeighbourhood)) / kNeighbourhood * kNeighbourhood;
  const std::size_t end = std::min(round_up(offset + part.size(), kNeighbourhood) + kNeighbourhood, size_);
  madvise(static_cast<std::byte*>(data_.get()) + begin, end - begin, MADV_DONTNEED);
}

void FileContent::read(Bytes part, std::byte* to) const {
  const bool is_read =
      descriptor_ && pread(descriptor_.number(), to, part.size(), part.data() - bytes().data()) == std::ssize(part);
  if (!is_read) std::ranges::copy(part, to);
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
  descriptor_ = Descriptor(open(folder_of(path_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (!descriptor_ || access(link_to(descriptor_).c_str(), F_OK) != 0) {
    temporary_ = temporary_beside(path_);
    descriptor_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  }
  check_call(descriptor_.number() >= 0, "write");
  if (replaces) fchmod(descriptor_.number(), old.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(Bytes bytes) { check_call(descriptor_.write(bytes), "write"); }

void AtomicFile::commit() {
  check_call(fsync(descriptor_.number()) == 0, "write");
  if (temporary_.empty()) {
    const std::string name = temporary_beside(path_);
    check_call(linkat(AT_FDCWD, link_to(descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0, "write");
    temporary_ = name;
  }
  check_call(rename(temporary_.c_str(), path_.c_str()) == 0, "write");
  temporary_.clear();
}

}  // namespace flatrun::graph
