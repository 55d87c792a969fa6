#pragma once

#include <sys/stat.h>

#include <string>
#include <utility>

#include "graph/base/descriptor.h"

namespace flatrun::graph {

// A regular file, open for reading. Errors give the cause but not the path, which the caller adds with rethrow_in_file.
class OpenFile {
 public:
  explicit OpenFile(const std::string& path);

  const Descriptor& descriptor() const { return descriptor_; }

  // When it was opened.
  std::size_t size() const { return status_.st_size; }

  // The same for all paths to one file.
  using Identity = std::pair<dev_t, ino_t>;
  Identity identity() const { return {status_.st_dev, status_.st_ino}; }

  // Throws if the file has been written since it was opened, so that no parts of two versions are ever joined.
  void read(std::size_t offset, std::span<std::byte> to) const;

 private:
  Descriptor descriptor_;
  struct stat status_{};
};

}  // namespace flatrun::graph
