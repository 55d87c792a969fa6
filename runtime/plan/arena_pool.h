#pragma once

#include <map>
#include <memory>

#include "graph/base/fork.h"

namespace flatrun::runtime {

// Holds working memory between runs, on behalf of owners that can allocate it again. An owner has only a weak pointer,
// which it locks while it works, so the memory can be taken back at any time. Safe to share.
class ArenaPool {
 public:
  // Replaces the owner's earlier block.
  void keep(const void* owner, std::shared_ptr<void> block);
  void drop(const void* owner);

  // Frees the blocks that no run is using. False if there were none.
  bool free_unused();

 private:
  ForkSafeMutex mutex_;
  std::map<const void*, std::shared_ptr<void>> blocks_;
};

}  // namespace flatrun::runtime
