#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "graph/base/lru_cache.h"
#include "kernels/gpu/accelerator.h"
#include "kernels/gpu/stream.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/slot.h"

namespace flatrun::runtime {

// The device's side of a VariableSpace: a stream, an arena, and recordings of the plans that have run in it.
class DeviceSpace {
 public:
  explicit DeviceSpace(const kernels::gpu::Accelerator& accelerator)
      : accelerator_(accelerator), stream_(accelerator.device()) {}

  kernels::gpu::Stream& stream() { return stream_; }

  void* arena_for(const Plan& plan);

  // For a result that stays on the device. Its memory is used again once nothing holds it.
  std::shared_ptr<const DeviceTensor> tensor(const TensorType& type);

  // Has the effect of `steps`, which launches the plan's recordable steps from `first` on. The first time they are
  // launched one by one, since many shapes never come again. The second time they are recorded, and then replayed.
  void launch(const Plan& plan, std::size_t first, const std::function<void()>& steps);

  // Throws if a kernel that has been waited for met a bad value.
  void throw_fault(const Plan& plan);

  // After a failure: lets queued work end, so that its memory may go, and forgets any fault.
  void abandon() noexcept;

 private:
  struct Recordings {
    std::uint64_t plan;
    // By first step. No value: launched once. An empty function: it cannot be recorded.
    std::map<std::size_t, std::optional<kernels::gpu::Queue::Recording>> replays;
  };
  struct Block {
    std::size_t size;
    std::shared_ptr<void> memory;
  };

  const kernels::gpu::Accelerator& accelerator_;
  kernels::gpu::Stream stream_;
  Block arena_{};
  std::vector<Block> blocks_;
  LruCache<Recordings, 128> recordings_;
};

}  // namespace flatrun::runtime
