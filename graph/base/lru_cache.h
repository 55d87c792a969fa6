#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "graph/base/fork.h"

namespace flatrun {

// Keeps the most recently used few. Safe to share, and an entry that is dropped lives on for whoever holds it.
template <class T, std::size_t kCapacity>
class LruCache {
 public:
  using Entry = std::shared_ptr<T>;

  // Null if none matches. Allocates nothing.
  template <class Matches>
  Entry find(const Matches& matches) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) { return matches(*entry); });
    if (found == entries_.end()) return nullptr;
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front();
  }

  void add(Entry entry) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() < kCapacity) entries_.emplace_back();
    entries_.back().swap(entry);  // so the oldest is freed after the lock is released
    std::rotate(entries_.begin(), entries_.end() - 1, entries_.end());
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    entries_.clear();
  }

 private:
  ForkSafeMutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace flatrun
