#pragma once

#include <cstddef>
#include <vector>

namespace flatrun::kernels {

// What a run has overwritten in a session's state, so that a failure can put it back. For one thread at a time. Used
// again, it allocates nothing.
class Journal {
 public:
  // Call it before writing there.
  void save(void* address, std::size_t size);

  // Restores what was saved, the latest first, and clears the journal.
  void undo() noexcept;
  void clear() noexcept;

 private:
  struct Entry {
    void* address;
    std::size_t offset;  // in `bytes_`
    std::size_t size;
  };

  std::vector<Entry> entries_;
  std::vector<std::byte> bytes_;
};

}  // namespace flatrun::kernels
