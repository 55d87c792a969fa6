#include "tools/server/admission/byte_budget.h"

#include <algorithm>
#include <utility>

#include "graph/base/memory.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

constexpr Seconds kLookInterval{0.1};
constexpr Seconds kLongestDelay{5};
constexpr double kGoodBytesPerSecond = 4e6;
constexpr std::size_t kLarge = std::size_t{4} << 20;

}  // namespace

std::size_t ByteBudget::used() const {
  const Lock lock(mutex_);
  return used_;
}

void ByteBudget::close() {
  const Lock lock(mutex_);
  is_closed_ = true;
  freed_.notify_all();
}

// Room goes to the smallest request, and the right to go past the limit to the one that has waited longest.
bool ByteBudget::admits(const Share& share) {
  if (unread_ > limit_) return false;
  if (share.wanted_ <= kSmall || overdrawn_ == &share) return true;
  const auto is_smaller = [&](const Share* other) { return other->wanted_ < share.wanted_; };
  if (used_ - share.held_ + share.wanted_ <= limit_ && std::ranges::none_of(waiting_, is_smaller)) return true;
  if (overdrawn_ != nullptr || (!waiting_.empty() && waiting_.front() != &share)) return false;
  overdrawn_ = &share;
  return true;
}

void ByteBudget::wait_for_room(Share& share, Lock& lock) {
  const Clock::time_point start = Clock::now();
  const auto place = waiting_.insert(waiting_.end(), &share);
  bool is_admitted = false;
  while (!is_admitted && !is_closed_ && Clock::now() - start < longest_wait_) {
    freed_.wait_for(lock, kLookInterval);
    hang_up_on_slow_clients();
    is_admitted = admits(share);
  }
  waiting_.erase(place);
  freed_.notify_all();  // others may have stood back for this one
  if (is_admitted) return;
  share.wanted_ = share.held_;
  if (is_closed_) refuse(Cause::kDraining, "the server is shutting down");
  refuse(Cause::kOverloaded, "other requests are using all the memory that --max-in-flight allows; try again later");
}

// Only those that wait call this, so a slow client is welcome while there is room.
void ByteBudget::hang_up_on_slow_clients() {
  const Clock::time_point now = Clock::now();
  if (now - last_look_ < kLookInterval) return;
  last_look_ = now;
  for (Share* share : shares_) {
    const Seconds earned(static_cast<double>(share->moved_.exchange(0)) / kGoodBytesPerSecond);
    share->delay_ = std::max(share->delay_ - earned, Seconds(0));
    const bool is_waiting = share->wanted_ > share->held_;
    if (share->held_ <= kSmall || is_waiting || !share->awaits_client_) continue;
    share->delay_ += kLookInterval;
    if (share->delay_ >= kLongestDelay) share->hang_up_();
  }
}

void ByteBudget::resize(Share& share, std::size_t bytes) {
  const bool shrinks = bytes < share.held_;
  used_ = used_ - share.held_ + bytes;
  share.held_ = share.wanted_ = bytes;
  share.most_held_ = std::max(share.most_held_, bytes);
  if (!shrinks) return;
  if (used_ <= limit_ || (overdrawn_ == &share && bytes == 0)) overdrawn_ = nullptr;
  freed_.notify_all();
}

ByteBudget::Share::Share(ByteBudget& budget, std::function<void()> hang_up)
    : budget_(budget), hang_up_(std::move(hang_up)) {
  const Lock lock(budget_.mutex_);
  place_ = budget_.shares_.insert(budget_.shares_.end(), this);
}

ByteBudget::Share::~Share() {
  Lock lock(budget_.mutex_);
  budget_.unread_ -= unread_;
  budget_.resize(*this, 0);
  budget_.shares_.erase(place_);
  if (most_held_ > kLarge) budget_.untrimmed_ += most_held_;
  if (budget_.untrimmed_ <= budget_.limit_) return;
  budget_.untrimmed_ = 0;
  lock.unlock();
  return_freed_memory();  // or each thread's heap would keep what its largest request took
}

void ByteBudget::Share::add(std::size_t bytes) {
  Lock lock(budget_.mutex_);
  if (const std::size_t most = std::max(budget_.most_per_request_, kSmall); bytes > most - held_) {
    refuse(Cause::kTooLarge,
           "the request and its tensors would take more than {} bytes, the most that --max-request-size allows", most);
  }
  wanted_ = held_ + bytes;
  if (!budget_.admits(*this)) budget_.wait_for_room(*this, lock);
  budget_.resize(*this, wanted_);
}

void ByteBudget::Share::remove(std::size_t bytes) {
  const Lock lock(budget_.mutex_);
  budget_.resize(*this, held_ - bytes);
}

void ByteBudget::Share::hold_answer(std::size_t bytes) {
  const Lock lock(budget_.mutex_);
  unread_ = std::min(bytes, budget_.limit_);  // so that one answer alone holds up no small request
  budget_.unread_ += unread_;
  budget_.resize(*this, bytes);
  if (budget_.overdrawn_ == this) budget_.overdrawn_ = nullptr;
}

void ByteBudget::Share::await_client(const std::function<void()>& transfer) {
  awaits_client_ = true;
  transfer();
  awaits_client_ = false;
}

}  // namespace flatrun::server
