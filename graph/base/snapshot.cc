#include "graph/base/snapshot.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <vector>

namespace flatrun::graph {
namespace {

// /var/tmp first, since many systems keep /tmp in memory.
std::vector<std::string> temporary_folders() {
  const char* chosen = secure_getenv("TMPDIR");
  if (chosen != nullptr && *chosen != '\0') return {chosen};
  return {"/var/tmp", "/tmp"};
}

// Writing past the limit would kill the host with SIGXFSZ.
bool may_write(std::size_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

// A tmpfs would be memory too, and only hide from the process's accounts.
bool is_disk_with_room(const std::string& folder, std::size_t size) {
  constexpr std::size_t kMostLeftToOthers = std::size_t{1} << 30;
  struct statfs disk{};
  return statfs(folder.c_str(), &disk) == 0 && disk.f_type != TMPFS_MAGIC &&
         disk.f_bavail * disk.f_frsize >= size + std::min(size, kMostLeftToOthers);
}

// Not with O_TMPFILE, which the overlay file system of most containers lacks.
Descriptor create_unnamed(const std::string& folder) {
  std::string name = folder + "/flatrun-XXXXXX";
  Descriptor created(mkostemp(name.data(), O_CLOEXEC));
  if (created) unlink(name.c_str());
  return created;
}

bool copy(const OpenFile& file, const Descriptor& to) {
  // Reserving the blocks at once makes the writes a third faster.
  if (fallocate(to.number(), 0, 0, static_cast<off_t>(file.size())) != 0 && errno != EOPNOTSUPP) return false;
  // It stays in the processor's cache. Larger pieces are cached in huge pages, which a virtual machine can take ten
  // times as long to provide.
  constexpr std::size_t kPiece = std::size_t{256} << 10;
  std::vector<std::byte> buffer(std::min(kPiece, file.size()));
  for (std::size_t at = 0; at < file.size(); at += kPiece) {
    const std::span piece(buffer.data(), std::min(kPiece, file.size() - at));
    file.read(at, piece);
    if (!to.write(piece)) return false;
  }
  return true;
}

}  // namespace

Descriptor take_snapshot(const OpenFile& file) {
  if (!may_write(file.size())) return Descriptor();
  for (const std::string& folder : temporary_folders()) {
    if (!is_disk_with_room(folder, file.size())) continue;
    if (Descriptor snapshot = create_unnamed(folder); snapshot && copy(file, snapshot)) return snapshot;
  }
  return Descriptor();
}

}  // namespace flatrun::graph
