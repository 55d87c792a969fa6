// AddressSanitizer takes the arena for one block, and so would miss a kernel that strays from one tensor into the next.
// These tell it what may be touched. In other builds they do nothing.
#pragma once

#include <cstddef>
#include <span>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace flatrun::runtime {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kGuardsArena = true;
#else
inline constexpr bool kGuardsArena = false;
#endif

struct ArenaPart {
  std::size_t offset = 0;
  std::size_t size = 0;
};

// Closes the arena for as long as it lives.
class ArenaGuard {
 public:
  ArenaGuard(void* arena, std::size_t size) : arena_(arena), whole_{0, size} { mark(whole_, false); }
  ArenaGuard(const ArenaGuard&) = delete;
  ArenaGuard& operator=(const ArenaGuard&) = delete;
  ~ArenaGuard() { mark(whole_, true); }

  void open_only(std::span<const ArenaPart> parts) {
    if constexpr (kGuardsArena) {
      for (const ArenaPart& part : open_) mark(part, false);
      for (const ArenaPart& part : parts) mark(part, true);
      open_ = parts;
    }
  }

 private:
  void mark([[maybe_unused]] const ArenaPart& part, [[maybe_unused]] bool open) const {
#ifdef __SANITIZE_ADDRESS__
    const auto change = open ? __asan_unpoison_memory_region : __asan_poison_memory_region;
    change(static_cast<std::byte*>(arena_) + part.offset, part.size);
#endif
  }

  [[maybe_unused]] void* arena_;
  ArenaPart whole_;
  std::span<const ArenaPart> open_;
};

}  // namespace flatrun::runtime
