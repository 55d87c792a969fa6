// The test device's memory. It can be touched only while the device works, so a host that reads or writes it crashes.
// A forked child has none of it, pinned or not.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace flatrun::test::simulator {

enum class Space { kDevice, kPinned };

// Filled with NaN. FLATRUN_TEST_DEVICE_MEMORY, in bytes, is the largest block of device memory that can be had.
std::shared_ptr<void> allocate(Space space, std::size_t size);

// Whether the range lies within one live block.
bool is_in(Space space, const void* address, std::size_t size = 0);

// Runs `work` with the device's memory open. One thread does so at a time.
void with_access(const std::function<void()>& work);

// Throws unless a rule of the real device was kept.
void expect(bool kept, const char* rule);

}  // namespace flatrun::test::simulator
