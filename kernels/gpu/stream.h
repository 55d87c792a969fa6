#pragma once

#include <memory>
#include <optional>

#include "kernels/gpu/device.h"
#include "kernels/thread_pool.h"

namespace flatrun::kernels::gpu {

// One run's way to a device: a queue, pinned memory for transfers, and a place for kernels to report a fault.
class Stream {
 public:
  explicit Stream(Device& device);

  // The queue, for giving it work.
  Queue& queue() {
    busy_ = true;
    return *queue_;
  }

  // Faults in what is launched next are put down to this step.
  void set_step(int step) { step_ = step; }
  Operands blank_operands() const { return {.fault = static_cast<Fault*>(fault_.get()), .step = step_}; }

  // `from` is free again on return.
  void upload(void* to, const void* from, std::size_t size, ThreadPool& threads);
  // `to` is filled on return.
  void download(void* to, const void* from, std::size_t size, ThreadPool& threads);

  void wait();

  // What a kernel had reported by the last wait. Taking it clears it.
  std::optional<Fault> take_fault();

 private:
  std::byte* stage(std::size_t size);
  void clear_fault();

  Device& device_;
  std::unique_ptr<Queue> queue_;
  bool busy_ = false;
  int step_ = 0;
  std::shared_ptr<void> fault_;
  std::shared_ptr<Fault> fault_seen_;
  std::shared_ptr<void> staging_;
  std::size_t staging_bytes_ = 0;
  std::size_t staged_ = 0;  // by transfers that may still be under way
};

}  // namespace flatrun::kernels::gpu
