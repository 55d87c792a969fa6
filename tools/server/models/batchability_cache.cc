#include "tools/server/models/batchability_cache.h"

namespace flatrun::server {
namespace {

constexpr std::size_t kMostVerdicts = 1024;  // requests can vary their shapes without end

}  // namespace

std::optional<bool> BatchabilityCache::find(const Question& question) const {
  const std::scoped_lock lock(mutex_);
  const auto found = verdicts_.find(question);
  return found == verdicts_.end() ? std::nullopt : std::optional(found->second);
}

bool BatchabilityCache::record(const Question& question, bool verdict) {
  const std::scoped_lock lock(mutex_);
  if (verdicts_.size() == kMostVerdicts) verdicts_.clear();
  verdicts_.emplace(question, verdict);
  return !verdict && !std::exchange(has_refused_, true);
}

}  // namespace flatrun::server
