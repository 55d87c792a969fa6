#include "kernels/gpu/stream.h"

#include <algorithm>
#include <cstring>

#include "kernels/gpu/health.h"

namespace flatrun::kernels::gpu {
namespace {

// Pinned memory is scarce, so a larger transfer takes turns.
constexpr std::size_t kMostStaged = std::size_t{32} << 20;

void copy_on_host(void* to, const void* from, std::size_t size, ThreadPool& threads) {
  constexpr Int kPage = 4096;
  threads.for_ranges(ceil_divide(static_cast<Int>(size), kPage), 256, [&](Int begin, Int end) {
    std::memcpy(static_cast<std::byte*>(to) + begin * kPage, static_cast<const std::byte*>(from) + begin * kPage,
                std::min<std::size_t>(end * kPage, size) - begin * kPage);
  });
}

}  // namespace

Stream::Stream(Device& device)
    : device_(device),
      queue_(device.make_queue()),
      fault_(device.allocate(sizeof(Fault))),
      fault_seen_(std::static_pointer_cast<Fault>(device.allocate_pinned(sizeof(Fault)))) {
  clear_fault();
}

void Stream::upload(void* to, const void* from, std::size_t size, ThreadPool& threads) {
  // One piece crosses the bus while the next is staged.
  constexpr std::size_t kPiece = std::size_t{4} << 20;
  for (std::size_t done = 0; done < size; done += kPiece) {
    const std::size_t piece = std::min(kPiece, size - done);
    std::byte* staged = stage(piece);
    copy_on_host(staged, static_cast<const std::byte*>(from) + done, piece, threads);
    queue().copy(static_cast<std::byte*>(to) + done, staged, piece);
  }
}

void Stream::download(void* to, const void* from, std::size_t size, ThreadPool& threads) {
  for (std::size_t done = 0; done < size; done += kMostStaged) {
    const std::size_t piece = std::min(kMostStaged, size - done);
    std::byte* staged = stage(piece);
    queue().copy(staged, static_cast<const std::byte*>(from) + done, piece);
    wait();
    copy_on_host(static_cast<std::byte*>(to) + done, staged, piece, threads);
  }
}

void Stream::wait() {
  if (!busy_) return;
  queue_->copy(fault_seen_.get(), fault_.get(), sizeof(Fault));
  queue_->wait();
  busy_ = false;
  staged_ = 0;
}

std::optional<Fault> Stream::take_fault() {
  require_usable();  // a forked child has no pinned memory
  if (fault_seen_->kind == Fault::kNone) return std::nullopt;
  wait();
  const Fault fault = *fault_seen_;
  clear_fault();
  return fault;
}

std::byte* Stream::stage(std::size_t size) {
  require_usable();  // a forked child has no pinned memory
  size = round_up(size, kDeviceAlignment);
  if (const std::size_t wanted = staged_ + size; wanted > staging_bytes_) {
    wait();
    if (staging_bytes_ < kMostStaged) {
      const std::size_t grown = std::min(std::max(wanted, 2 * staging_bytes_), kMostStaged);
      staging_ = device_.allocate_pinned(grown);
      staging_bytes_ = grown;
    }
  }
  staged_ += size;
  return static_cast<std::byte*>(staging_.get()) + staged_ - size;
}

void Stream::clear_fault() {
  *fault_seen_ = {};
  device_.copy_now(fault_.get(), fault_seen_.get(), sizeof(Fault));
}

}  // namespace flatrun::kernels::gpu
