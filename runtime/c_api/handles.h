#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "graph/base/fork.h"
#include "runtime/c_api/status.h"

namespace flatrun::c_api {

// The open objects of one kind. A handle is a number that is never used again, not an address. So a call that races
// with an object's destruction either gets the whole object or an error.
template <class Handle, class Object>
class Handles {
 public:
  // Never destroyed, so that threads may go on running while the process exits.
  static Handles& all() {
    const ForkGuard guard;
    static auto* const handles = new Handles;
    return *handles;
  }

  Handle* add(const std::shared_ptr<Object>& object) {
    const std::scoped_lock lock(mutex_);
    auto* handle = reinterpret_cast<Handle*>(++last_number_);  // NOLINT(performance-no-int-to-ptr)
    objects_[handle] = object;
    return handle;
  }

  std::shared_ptr<Object> at(const Handle* handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = objects_.find(not_null(handle, Object::kName));
    require(found != objects_.end(), "{} has been destroyed", Object::kName);
    return found->second;
  }

  // The result is freed outside the lock, as that may call the caller's `release`.
  auto take(const Handle* handle) {
    const std::scoped_lock lock(mutex_);
    return objects_.extract(handle);
  }

 private:
  ForkSafeMutex mutex_;
  std::uintptr_t last_number_ = 0;
  std::unordered_map<const Handle*, std::shared_ptr<Object>> objects_;
};

}  // namespace flatrun::c_api
