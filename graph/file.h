// Reading files by mapping them, and writing them so that a failure loses nothing.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace flatrun::graph {

using Bytes = std::span<const std::byte>;

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// Errors give the cause but not the path, which the caller adds with rethrow_in_file.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  // Copies the content of a file that is already in memory.
  explicit MappedFile(Bytes content);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return {static_cast<const std::byte*>(data_), size_}; }

  // Takes a part of bytes() out of the process's resident memory. It can still be read.
  void release(Bytes part) const;

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0;
  bool is_copy_ = false;
};

using SharedFile = std::shared_ptr<const MappedFile>;

// Writes under a temporary name beside `path`. Until commit() succeeds, whatever is at `path` is untouched.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(Bytes bytes);
  void commit();

 private:
  std::string path_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace flatrun::graph
