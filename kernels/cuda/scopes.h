// CUDA keeps state for each thread and for the process. These keep ours and the host program's apart.
#pragma once

#include <cuda.h>

#include <memory>
#include <shared_mutex>

namespace flatrun::kernels::cuda {

// Makes a device current on this thread, and afterwards whatever was before.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  decltype(cuCtxSetCurrent)* restore_;
  CUcontext outer_ = nullptr;
};

// A call that waits for the whole device, as freeing does, would spoil a recording on another thread. So recordings
// hold this shared, and such calls hold it alone.
std::shared_mutex& recording_mutex();

// Keeps `object` and, in the end, lets it go with the device current and no recording under way.
std::shared_ptr<void> release_on(int ordinal, std::shared_ptr<void> object);

template <class Object>
std::shared_ptr<Object> on_device(int ordinal, std::shared_ptr<Object> object) {
  return std::static_pointer_cast<Object>(release_on(ordinal, std::move(object)));
}

}  // namespace flatrun::kernels::cuda
