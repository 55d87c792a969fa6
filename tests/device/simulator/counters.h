#pragma once

#include <atomic>

namespace flatrun::test::simulator {

// What the test device has been asked to do, in this process.
struct Counters {
  std::atomic<long> launches;  // not counting those that are recorded or replayed
  std::atomic<long> recordings;
  std::atomic<long> replays;
  std::atomic<long> queues;
  std::atomic<long> allocations;
  std::atomic<long> live_bytes;
  std::atomic<long> uploaded_bytes;
  std::atomic<long> downloaded_bytes;
};

extern "C" [[gnu::visibility("default")]] Counters* flatrun_test_device_counters();

}  // namespace flatrun::test::simulator
