// All that flatrun needs of a GPU. libflatrun_cuda.so implements it, and so does the test device.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "flatrun/error.h"
#include "kernels/gpu/launch.h"
#include "kernels/gpu/routines.h"

namespace flatrun::kernels::gpu {

// A failure after which no GPU works again in this process.
class FatalError : public Error {
 public:
  explicit FatalError(const std::string& message) : Error(ErrorKind::kDevice, message) {}
};

// Work that is done in order, some time after it is asked for. For one thread at a time.
class Queue {
 public:
  using Recording = std::function<void()>;

  virtual ~Queue() = default;

  // Each side is device or pinned memory.
  virtual void copy(void* to, const void* from, std::size_t size) = 0;

  // `kind` is the job's position in jobs::All.
  virtual void launch(int kind, const void* job, const Grid& grid, const Operands& operands) = 0;

  // Returns a function that queues again what `work` asks for, or an empty one if that cannot be recorded. Either
  // way nothing is queued yet. `work` may only launch, and must have been done once before.
  virtual Recording record(const std::function<void()>& work) = 0;

  virtual void wait() = 0;
};

// A library call with its algorithm chosen. Any number of queues may use it at once.
struct Routine {
  std::string name;
  std::size_t workspace_bytes = 0;
  std::function<void(Queue&, const Operands&, void* workspace)> launch;
};

// Safe to share. Every failure is an Error.
class Device {
 public:
  virtual ~Device() = default;

  // Memory may outlive the device object, and must outlive the work that uses it.
  virtual std::shared_ptr<void> allocate(std::size_t size) = 0;
  virtual std::shared_ptr<void> allocate_pinned(std::size_t size) = 0;

  // Between the device and any host memory. It has arrived on return.
  virtual void copy_now(void* to, const void* from, std::size_t size) = 0;

  virtual std::unique_ptr<Queue> make_queue() = 0;

  // Empty if the library has no algorithm for it. Nothing is run or timed to choose one.
  virtual std::optional<Routine> prepare(const Gemm& gemm) = 0;
  virtual std::optional<Routine> prepare(const Convolution& convolution) = 0;
  virtual std::optional<Routine> prepare(const Pooling& pooling) = 0;
};

// The two symbols of a back end's library. The first gives FLATRUN_GPU_INTERFACE, a digest of the headers that both
// sides compile, so that a library from another build is refused rather than misread.
extern "C" {
[[gnu::visibility("default")]] const char* flatrun_device_interface();
[[gnu::visibility("default")]] Device* flatrun_open_device(int ordinal);
}

}  // namespace flatrun::kernels::gpu
