#include "tools/server/http/body_buffer.h"

#include <algorithm>
#include <utility>

namespace flatrun::server {
namespace {

// So that a body of middling size has to win its room only once.
constexpr std::size_t kStep = std::size_t{1} << 20;
constexpr std::size_t kMostReserved = std::size_t{1} << 30;

}  // namespace

BodyBuffer::BodyBuffer(std::size_t declared, std::size_t limit, ByteBudget::Share& share)
    : declared_(declared), limit_(limit), share_(share) {
  require_within_limit(declared);
}

void BodyBuffer::append(std::string_view piece) try {
  if (refusal_) return;
  make_room(body_.size() + piece.size());
  body_ += piece;
  share_.note_progress(piece.size());
} catch (const std::exception&) {
  refusal_ = current_failure();
  std::string().swap(body_);
  share_.remove(std::exchange(room_, 0));
}

std::string BodyBuffer::finish() && {
  if (refusal_) throw Failure(*refusal_);
  share_.remove(room_ - body_.size());
  return std::move(body_);
}

void BodyBuffer::require_within_limit(std::size_t size) const {
  if (size > limit_)
    refuse(Cause::kTooLarge, "the request is larger than the limit of {} bytes, which --max-request-size sets", limit_);
}

void BodyBuffer::make_room(std::size_t size) {
  require_within_limit(size);
  if (size <= room_) return;
  const bool is_small = size <= ByteBudget::kSmall;
  const std::size_t longest = declared_ >= size ? declared_ : limit_;
  const std::size_t room = is_small ? size : std::min(size + kStep, longest);
  share_.add(room - room_);
  room_ = room;
  // Pages take memory only once they are written, while growing would hold the body twice.
  if (!is_small) body_.reserve(std::min(longest, kMostReserved));
}

}  // namespace flatrun::server
