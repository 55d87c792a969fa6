#include "runtime/plan/plan_cache.h"

#include <algorithm>

namespace flatrun::runtime {
namespace {

constexpr std::size_t kMostPerShelf = 128;  // a shelf is searched from end to end

std::size_t bytes_of(const Stage* stage) {
  if (stage == nullptr) return 0;
  std::size_t total = stage->footprint.own_bytes;
  for (const auto& [block, size] : stage->footprint.shared) total += size;
  return total;
}

}  // namespace

PlanCache::Shelf::~Shelf() {
  Entries evicted;
  const std::scoped_lock lock(cache_.mutex_);
  while (!entries_.empty()) cache_.evict(entries_.back(), evicted);
}

std::shared_ptr<const Stage> PlanCache::Shelf::find(const Slots& slots, bool stepwise) {
  const std::scoped_lock lock(cache_.mutex_);
  const auto found = std::ranges::find_if(entries_, [&](Entries::iterator entry) {
    return entry->stage->stepwise == stepwise && entry->stage->fits(slots);
  });
  if (found == entries_.end()) return nullptr;
  cache_.entries_.splice(cache_.entries_.begin(), cache_.entries_, *found);
  std::rotate(entries_.begin(), found, found + 1);
  return entries_.front()->stage;
}

void PlanCache::Shelf::add(std::shared_ptr<const Stage> stage) {
  Entries evicted;
  const std::scoped_lock lock(cache_.mutex_);
  cache_.held_bytes_ += stage->footprint.own_bytes;
  for (const auto& block : stage->footprint.shared) {
    if (cache_.holders_[block]++ == 0) cache_.held_bytes_ += block.second;
  }
  cache_.set_newest(*this, stage.get());
  cache_.entries_.emplace_front(std::move(stage), this);
  entries_.insert(entries_.begin(), cache_.entries_.begin());

  if (entries_.size() > kMostPerShelf) cache_.evict(entries_.back(), evicted);
  // This ends: the newest plans alone hold no more than they need.
  for (auto after = cache_.entries_.end(); cache_.is_over_its_bound();) {
    const auto oldest = std::prev(after);
    if (oldest->stage.get() == oldest->shelf->newest_) {
      after = oldest;
    } else {
      cache_.evict(oldest, evicted);
    }
  }
}

bool PlanCache::evict_oldest() {
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  if (!entries_.empty()) evict(std::prev(entries_.end()), evicted);
  return !evicted.empty();
}

void PlanCache::clear() {
  Entries evicted;
  const std::scoped_lock lock(mutex_);
  while (!entries_.empty()) evict(entries_.begin(), evicted);
}

bool PlanCache::is_over_its_bound() const {
  return held_bytes_ > needed_bytes_ + std::max(needed_bytes_, slack_bytes_);
}

void PlanCache::set_newest(Shelf& shelf, const Stage* stage) {
  needed_bytes_ += bytes_of(stage) - bytes_of(shelf.newest_);
  shelf.newest_ = stage;
}

void PlanCache::evict(Entries::iterator entry, Entries& evicted) {
  const auto& [stage, shelf] = *entry;
  held_bytes_ -= stage->footprint.own_bytes;
  for (const auto& block : stage->footprint.shared) {
    if (--holders_[block] > 0) continue;
    holders_.erase(block);
    held_bytes_ -= block.second;
  }
  if (shelf->newest_ == stage.get()) set_newest(*shelf, nullptr);
  std::erase(shelf->entries_, entry);
  evicted.splice(evicted.end(), entries_, entry);
}

}  // namespace flatrun::runtime
