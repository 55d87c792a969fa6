#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include "graph/base/fork.h"
#include "runtime/plan/stage.h"

namespace flatrun::runtime {

// The planned stages of one model. Plans keep their packed weights and folded constants alive, so the cache is bounded
// by bytes: what the newest plan of each stage needs, and as much again or the slack, whichever is more. The least
// recently used go first, and one that is dropped lives on for whoever is running it. Safe to share.
class PlanCache {
  struct Entry;
  using Entries = std::list<Entry>;

 public:
  // The plans for one stage of one route.
  class Shelf {
   public:
    explicit Shelf(PlanCache& cache) : cache_(cache) {}
    Shelf(const Shelf&) = delete;
    Shelf& operator=(const Shelf&) = delete;
    ~Shelf();

    // Null if none fits. Allocates nothing.
    std::shared_ptr<const Stage> find(const Slots& slots, bool stepwise);
    void add(std::shared_ptr<const Stage> stage);

   private:
    friend class PlanCache;

    PlanCache& cache_;
    std::vector<Entries::iterator> entries_;  // the most recently used first
    const Stage* newest_ = nullptr;
  };

  explicit PlanCache(std::size_t slack_bytes) : slack_bytes_(slack_bytes) {}

  // False if the cache is empty.
  bool evict_oldest();
  void clear();

 private:
  struct Entry {
    std::shared_ptr<const Stage> stage;
    Shelf* shelf;
  };

  bool is_over_its_bound() const;
  void set_newest(Shelf& shelf, const Stage* stage);
  // The entry moves to `evicted`, so that the caller can free it after unlocking.
  void evict(Entries::iterator entry, Entries& evicted);

  std::size_t slack_bytes_;
  ForkSafeMutex mutex_;
  Entries entries_;  // the most recently used first
  // How many plans list each block. Its size is part of the key, since a plan may list one that a declined kernel has
  // let go, and whose address is used again.
  std::map<std::pair<const void*, std::size_t>, int> holders_;
  std::size_t held_bytes_ = 0;
  std::size_t needed_bytes_ = 0;
};

}  // namespace flatrun::runtime
