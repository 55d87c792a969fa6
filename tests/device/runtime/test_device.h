// Watching and steering the test device.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>

#include "kernels/gpu/launch.h"
#include "tests/device/simulator/counters.h"

namespace flatrun::test {

inline const simulator::Counters& counters() {
  static const auto get = reinterpret_cast<decltype(&simulator::flatrun_test_device_counters)>(
      dlsym(dlopen(std::getenv("FLATRUN_CUDA_LIBRARY"), RTLD_NOW), "flatrun_test_device_counters"));
  return *get();
}

struct Usage {
  long launches;
  long recordings;
  long replays;
  long queues;
  long allocations;
  long uploaded;
  long downloaded;  // each wait adds kWaitBytes
};

inline constexpr long kWaitBytes = sizeof(kernels::gpu::Fault);

// What the device does during an action.
inline Usage usage_of(const std::function<void()>& action) {
  const auto now = [&all = counters()] {
    return Usage{all.launches,    all.recordings,     all.replays,         all.queues,
                 all.allocations, all.uploaded_bytes, all.downloaded_bytes};
  };
  const Usage start = now();
  action();
  const Usage end = now();
  return {end.launches - start.launches,    end.recordings - start.recordings,   end.replays - start.replays,
          end.queues - start.queues,        end.allocations - start.allocations, end.uploaded - start.uploaded,
          end.downloaded - start.downloaded};
}

// Sets an environment variable while it lives.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) {
    counters();  // finds the test device while its variable still names it
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    setenv(name, value.c_str(), 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { earlier_ ? setenv(name_, earlier_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};

}  // namespace flatrun::test
