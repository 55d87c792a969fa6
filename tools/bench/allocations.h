#pragma once

#include <cstddef>
#include <functional>

// How often any thread asks the C library for memory while `work` runs. `new` and oneDNN both end there.
std::size_t count_allocations(const std::function<void()>& work);
