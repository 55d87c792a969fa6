#pragma once

#include <functional>
#include <memory>

#include "kernels/gpu/device.h"

namespace flatrun::kernels::gpu {

// The device that `open` makes, behind the rules of health.h: its fatal errors are noted, and once the GPU is unusable
// every call throws. In a forked child nothing reaches the back end, not even to be freed, so it needs no care for
// forks itself.
std::unique_ptr<Device> open_guarded(const std::function<Device*()>& open);

}  // namespace flatrun::kernels::gpu
